# Compiles FILE into TARGET as `std::string_view sandboxctl::embedded::NAME()`.
function(sandboxctl_embed target name file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${source} @ONLY)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file} SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Embeds the YAML files of a folder as one text, with a form feed after each.
function(sandboxctl_embed_definitions target name folder)
  file(GLOB definitions CONFIGURE_DEPENDS ${folder}/*.yaml)
  add_custom_command(OUTPUT ${name} DEPENDS ${definitions} VERBATIM
    COMMAND sed --separate "$a\\\\f" ${definitions} > ${name})
  sandboxctl_embed(${target} ${name} ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()
