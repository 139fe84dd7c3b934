sandboxctl_module(spec
  SOURCES allowed_host.cpp env_file.cpp fields.cpp privileges.cpp resolve.cpp spec_file.cpp toleration.cpp tool_file.cpp
  PUBLIC sandboxctl_document sandboxctl_workspace PRIVATE sandboxctl_provision)

# One file, with a form feed after each definition.
file(GLOB definitions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/images/tools/*.yaml)
add_custom_command(OUTPUT tool_definitions DEPENDS ${definitions} VERBATIM
  COMMAND sed --separate "$a\\\\f" ${definitions} > tool_definitions)
sandboxctl_embed(sandboxctl_spec tool_definitions ${CMAKE_CURRENT_BINARY_DIR}/tool_definitions)
