add_executable(fuzzers fuzzers.cpp ${PROJECT_SOURCE_DIR}/src/serve/form.cpp)
target_link_libraries(fuzzers PRIVATE shell_server_core sandboxctl_agent sandboxctl_eval sandboxctl_mcp)
target_link_options(fuzzers PRIVATE -fsanitize=fuzzer)
