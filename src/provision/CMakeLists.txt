sandboxctl_module(provision
  SOURCES elf.cpp images.cpp installer.cpp payload.cpp static_shell.cpp
  PUBLIC sandboxctl_client
  PRIVATE sandboxctl_archive sandboxctl_wire)
add_dependencies(sandboxctl_provision servers)

set(prepare_script ${PROJECT_SOURCE_DIR}/scripts/prepare.sh)
set(packages_script ${PROJECT_SOURCE_DIR}/scripts/packages.sh)
set(parts ${SERVER_amd64} ${SERVER_arm64} ${prepare_script} ${packages_script})
# Summed here, so that no start has to.
add_custom_command(OUTPUT payload_sums DEPENDS ${parts} VERBATIM
  COMMAND cat ${parts} | sha256sum > payload_sums)

sandboxctl_embed(sandboxctl_provision payload_sums ${CMAKE_CURRENT_BINARY_DIR}/payload_sums)
sandboxctl_embed(sandboxctl_provision amd64_server ${SERVER_amd64})
sandboxctl_embed(sandboxctl_provision arm64_server ${SERVER_arm64})
sandboxctl_embed(sandboxctl_provision static_server ${STATIC_SERVER})
sandboxctl_embed(sandboxctl_provision amd64_loader ${LOADER_amd64})
sandboxctl_embed(sandboxctl_provision arm64_loader ${LOADER_arm64})
sandboxctl_embed(sandboxctl_provision prepare_script ${prepare_script})
sandboxctl_embed(sandboxctl_provision packages_script ${packages_script})
sandboxctl_embed(sandboxctl_provision image_aliases ${PROJECT_SOURCE_DIR}/images/aliases)
sandboxctl_embed(sandboxctl_provision adopt_user_script ${PROJECT_SOURCE_DIR}/scripts/adopt_user.bash)
