sandboxctl_module(api SOURCES
  audit.cpp changes_json.cpp checkpoints.cpp images.cpp info_json.cpp manager.cpp pool.cpp sandbox.cpp skills.cpp wait.cpp
  work.cpp
  PUBLIC sandboxctl_lifecycle)
