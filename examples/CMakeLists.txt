add_executable(example_agent_loop agent_loop.cpp)
target_link_libraries(example_agent_loop PRIVATE sandboxctl::sandboxctl)

add_executable(example_harness EXCLUDE_FROM_ALL harness/harness.cpp)
target_link_libraries(example_harness PRIVATE sandboxctl::sandboxctl)
