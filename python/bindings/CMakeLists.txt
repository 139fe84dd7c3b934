find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
set(CMAKE_UNITY_BUILD OFF) # nanobind's own sources cannot be joined
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS blocking.cpp convert.cpp module.cpp)
get_target_property(nanobind_library _core LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(_core PRIVATE sandboxctl::sandboxctl)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  # auditwheel copies into the wheel only what is linked, so here these three are not left to be loaded on first use.
  foreach(target _core sandboxctl_cli sandboxctl_service)
    target_link_libraries(${target} PRIVATE -Wl,--no-as-needed CURL::libcurl ${LibArchive_LIBRARIES} ${LIBGIT2_LINK_LIBRARIES})
  endforeach()
  install(TARGETS _core DESTINATION sandboxctl)
  install(TARGETS sandboxctl_cli sandboxctl_service DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
