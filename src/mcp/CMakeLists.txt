# A front end sees only the library's public headers.
add_library(sandboxctl_mcp STATIC branches.cpp protocol.cpp server.cpp tools.cpp)
target_include_directories(sandboxctl_mcp PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sandboxctl_mcp PRIVATE $<LINK_ONLY:sandboxctl_api> nlohmann_json::nlohmann_json Threads::Threads)
