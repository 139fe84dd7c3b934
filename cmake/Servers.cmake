# The library embeds a server for each of amd64 and arm64 that can be compiled here. This sets
# SERVER_amd64 and SERVER_arm64 to their files, of which one may be empty, LOADER_amd64 and LOADER_arm64 likewise,
# and STATIC_SERVER, and makes the target `servers`.
include(ExternalProject)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(native amd64)
  set(foreign arm64)
  set(foreign_processor aarch64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(native arm64)
  set(foreign amd64)
  set(foreign_processor x86_64)
else()
  message(FATAL_ERROR "sandboxctl runs on amd64 and arm64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

add_custom_target(servers)
add_dependencies(servers loader)
set(LOADER_${native} ${PROJECT_BINARY_DIR}/shell_server/loader)
if(SANDBOXCTL_SERVER)
  set(SERVER_${native} ${SANDBOXCTL_SERVER})
else()
  add_dependencies(servers shell_server)
  set(SERVER_${native} ${PROJECT_BINARY_DIR}/shell_server/shell_server)
endif()

# A sanitized server needs glibc, so that build embeds a plain one too, for containers that have no image.
if(SANDBOXCTL_SANITIZE)
  set(STATIC_SERVER ${PROJECT_SOURCE_DIR}/build/shell_server/shell_server)
else()
  set(STATIC_SERVER ${PROJECT_BINARY_DIR}/no_static_server)
  file(GENERATE OUTPUT ${STATIC_SERVER} CONTENT "")
endif()

find_program(FOREIGN_COMPILER ${foreign_processor}-linux-gnu-g++)
if(NOT FOREIGN_COMPILER OR NOT SANDBOXCTL_BOTH_SERVERS)
  set(SERVER_${foreign} ${PROJECT_BINARY_DIR}/no_server)
  set(LOADER_${foreign} ${SERVER_${foreign}})
  file(GENERATE OUTPUT ${SERVER_${foreign}} CONTENT "")
  return()
endif()

set(SERVER_${foreign} ${PROJECT_BINARY_DIR}/${foreign}/shell_server/shell_server)
set(LOADER_${foreign} ${PROJECT_BINARY_DIR}/${foreign}/shell_server/loader)
ExternalProject_Add(foreign_server
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${PROJECT_BINARY_DIR}/${foreign}
  CMAKE_ARGS
    -DSANDBOXCTL_SERVER_ONLY=ON
    -DCMAKE_SYSTEM_NAME=Linux
    -DCMAKE_SYSTEM_PROCESSOR=${foreign_processor}
    -DCMAKE_CXX_COMPILER=${FOREIGN_COMPILER}
    -DCMAKE_BUILD_TYPE=Release
    -DCMAKE_UNITY_BUILD=${CMAKE_UNITY_BUILD}
    -DCMAKE_UNITY_BUILD_BATCH_SIZE=${CMAKE_UNITY_BUILD_BATCH_SIZE}
    -DCMAKE_CXX_FLAGS_RELEASE=-O2
    -DCMAKE_COMPILE_WARNING_AS_ERROR=${CMAKE_COMPILE_WARNING_AS_ERROR}
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${SERVER_${foreign}} ${LOADER_${foreign}}
  INSTALL_COMMAND "")
add_dependencies(servers foreign_server)
