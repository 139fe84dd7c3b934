sandboxctl_module(agent SOURCES agent_file.cpp agent_run.cpp cache.cpp history.cpp model_policy.cpp program.cpp wheel.cpp
  PUBLIC sandboxctl_api)
sandboxctl_embed_definitions(sandboxctl_agent agent_definitions ${PROJECT_SOURCE_DIR}/images/agents)
