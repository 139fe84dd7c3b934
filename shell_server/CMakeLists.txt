add_library(shell_server_core STATIC
  loop/event_loop.cpp loop/log.cpp loop/outbox.cpp
  system/accounts.cpp system/cgroup.cpp system/children.cpp system/disk_use.cpp system/distribution.cpp
  system/housekeeping.cpp system/landlock.cpp system/path_walk.cpp system/process_table.cpp system/run_states.cpp
  system/setid_filter.cpp system/terminal_support.cpp
  run/command_context.cpp run/file_worker.cpp run/freezer.cpp run/job.cpp run/overload_monitor.cpp run/runner.cpp
  run/background_output.cpp run/session.cpp run/session_files.cpp run/shell_lines.cpp run/shell_reports.cpp
  run/session_store.cpp run/spawn.cpp run/supervisor.cpp run/tree_worker.cpp run/worker.cpp
  api/channel.cpp api/commands.cpp api/connection.cpp api/files.cpp api/gateway.cpp api/group.cpp
  api/held_output.cpp api/listener.cpp api/processes.cpp api/request_parser.cpp api/routes.cpp api/sessions.cpp api/trees.cpp
  api/worker_call.cpp api/owner.cpp api/pause.cpp api/background_process.cpp egress/socket_splice.cpp egress/proxy_port.cpp
  egress/dns_message.cpp egress/name_server.cpp egress/refused_dials.cpp egress/trust_stores.cpp
  network/group_network.cpp network/launcher.cpp network/netlink.cpp network/packet_filter.cpp
  network/routing_rules.cpp host/host_job.cpp host/mounts.cpp host/pasta.cpp host/port_relay.cpp
  envd/caller.cpp envd/calls.cpp envd/entries.cpp envd/files.cpp envd/processes.cpp envd/system.cpp envd/watch_worker.cpp
  envd/watchers.cpp
  lifetime/group_watch.cpp lifetime/owner_watch.cpp lifetime/time_limits.cpp subcommands.cpp lfs_filters.cpp reach.cpp relay.cpp)
target_include_directories(shell_server_core PUBLIC .)
target_link_libraries(shell_server_core PUBLIC sandboxctl_layer sandboxctl_tree)
sandboxctl_embed(shell_server_core shell_driver ${CMAKE_CURRENT_SOURCE_DIR}/run/shell_driver.bash)

add_executable(shell_server main.cpp)
target_link_libraries(shell_server PRIVATE shell_server_core)
set_target_properties(shell_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(SANDBOXCTL_SANITIZE)
  # ASan cannot be linked statically, so this build needs glibc in the image.
  target_link_options(shell_server PRIVATE -static-libasan -static-libubsan -static-libstdc++ -static-libgcc)
elseif(NOT SANDBOXCTL_FUZZ)
  target_link_options(shell_server PRIVATE -static -s)
endif()

add_executable(loader loader.cpp)
set_target_properties(loader PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  POSITION_INDEPENDENT_CODE OFF)
target_compile_options(loader PRIVATE -Os -fno-builtin -fno-exceptions -fno-asynchronous-unwind-tables -fno-pie
  -fno-stack-protector -fno-sanitize=all)
target_link_options(loader PRIVATE -nostdlib -static -no-pie -s -fno-sanitize=all LINKER:-z,noseparate-code)
