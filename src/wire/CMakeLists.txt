sandboxctl_module(wire
  SOURCES config.cpp frames.cpp group.cpp guest_policy.cpp host_job.cpp json.cpp network_rules.cpp output_buffer.cpp
    replies.cpp requests.cpp result_encoder.cpp settings.cpp terminal_output.cpp url.cpp
  PUBLIC sandboxctl_base nlohmann_json::nlohmann_json)
