# What `cmake --install` and CPack take. The target sandboxctl_installed builds all of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Users get the modules as one archive.
get_property(objects GLOBAL PROPERTY SANDBOXCTL_OBJECTS)
add_library(sandboxctl_whole STATIC ${objects})
add_dependencies(sandboxctl_whole sandboxctl_agent sandboxctl_doctor sandboxctl_eval)
set_target_properties(sandboxctl_whole PROPERTIES OUTPUT_NAME sandboxctl EXPORT_NAME sandboxctl LINKER_LANGUAGE CXX)
target_compile_features(sandboxctl_whole INTERFACE cxx_std_20)
set(system_libraries yaml ssl crypto nghttp2 z sqlite3 spdlog fmt pthread ${CMAKE_DL_LIBS})
target_link_libraries(sandboxctl_whole INTERFACE ${system_libraries})
list(JOIN system_libraries " -l" link_flags)

add_custom_command(OUTPUT sandboxctl.1 sandboxctl.bash _sandboxctl sandboxctl.fish DEPENDS sandboxctl_cli VERBATIM
  COMMAND sandboxctl_cli manual > sandboxctl.1
  COMMAND sandboxctl_cli completion bash > sandboxctl.bash
  COMMAND sandboxctl_cli completion zsh > _sandboxctl
  COMMAND sandboxctl_cli completion fish > sandboxctl.fish)
add_custom_target(sandboxctl_installed ALL DEPENDS sandboxctl.1 sandboxctl_whole)

set(built ${PROJECT_BINARY_DIR})
set(share ${CMAKE_INSTALL_DATADIR})
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS sandboxctl_cli sandboxctl_service)
install(FILES ${built}/sandboxctl.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${built}/sandboxctl.bash DESTINATION ${share}/bash-completion/completions RENAME sandboxctl)
install(FILES ${built}/_sandboxctl DESTINATION ${share}/zsh/vendor-completions)
install(FILES ${built}/sandboxctl.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES cmake/deb/apparmor-profile DESTINATION ${share}/sandboxctl)
install(FILES cmake/sandboxctl.service DESTINATION lib/systemd/user)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/sandboxctl)
install(TARGETS sandboxctl_whole EXPORT sandboxctl INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sandboxctl TYPE INCLUDE)
install(EXPORT sandboxctl NAMESPACE sandboxctl:: FILE sandboxctlConfig.cmake DESTINATION ${config})
# A program that was written for one release builds with every later one.
write_basic_package_version_file(sandboxctlConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${built}/sandboxctlConfigVersion.cmake DESTINATION ${config})
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sandboxctl.pc.in sandboxctl.pc @ONLY)
install(FILES ${built}/sandboxctl.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# dpkg-shlibdeps cannot see the libraries that are loaded on first use.
string(REGEX MATCH "^[0-9]+\\.[0-9]+" libgit2_series ${LIBGIT2_VERSION})
set(loaded_later "libcurl4 | libcurl4t64, libarchive13 | libarchive13t64, libgit2-${libgit2_series}")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sandboxctl project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME sandboxctl)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS ${loaded_later})
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS "git, openssh-client, crun | runc, passt, uidmap, ca-certificates")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS "docker.io | docker-ce | podman, buildah")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/deb/postinst ${PROJECT_SOURCE_DIR}/cmake/deb/prerm)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The command line, with its manual page and completions.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libsandboxctl-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
  "${loaded_later}, libyaml-dev, libssl-dev, libnghttp2-dev, zlib1g-dev, libsqlite3-dev, libspdlog-dev")
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++ library and its headers.")
include(CPack)
