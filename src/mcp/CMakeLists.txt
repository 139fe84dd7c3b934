# A front end: of the library it sees only the public headers.
add_library(sandboxctl_mcp STATIC protocol.cpp server.cpp tools.cpp)
target_link_libraries(sandboxctl_mcp PUBLIC sandboxctl::sandboxctl PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
