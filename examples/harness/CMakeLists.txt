# A project of its own, which builds against the installed library.
cmake_minimum_required(VERSION 3.16)
project(harness CXX)

find_package(sandboxctl REQUIRED)
add_executable(harness harness.cpp)
target_link_libraries(harness PRIVATE sandboxctl::sandboxctl)
