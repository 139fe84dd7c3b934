sandboxctl_module(spec
  SOURCES allowed_host.cpp build_secret.cpp env_file.cpp fields.cpp privileges.cpp resolve.cpp spec_file.cpp toleration.cpp tool_file.cpp
  PUBLIC sandboxctl_document sandboxctl_workspace PRIVATE sandboxctl_provision)
sandboxctl_embed_definitions(sandboxctl_spec tool_definitions ${PROJECT_SOURCE_DIR}/images/tools)
