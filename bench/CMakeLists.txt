add_executable(sandboxctl_bench
  agent.cpp checkpoints.cpp commands.cpp compose.cpp eval.cpp gateway.cpp harness.cpp kubernetes.cpp load.cpp local.cpp local_load.cpp main.cpp nginx.cpp programs.cpp
  report.cpp serve.cpp soak.cpp workspace.cpp)
target_link_libraries(sandboxctl_bench PRIVATE sandboxctl::sandboxctl)
target_compile_definitions(sandboxctl_bench PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" CLI_PATH="$<TARGET_FILE:sandboxctl_cli>"
  PEERS_PYTHON="${PROJECT_BINARY_DIR}/tools/peers/bin/python"
  TOOLS_DIR="${PROJECT_BINARY_DIR}/tools"
  NGINX_PATH="${PROJECT_BINARY_DIR}/tools/nginx/usr/sbin/nginx")
add_dependencies(sandboxctl_bench sandboxctl_cli)
