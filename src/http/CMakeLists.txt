sandboxctl_module(http SOURCES client.cpp libcurl.cpp reply_reader.cpp tcp.cpp transfer.cpp websocket.cpp
  PUBLIC sandboxctl_base PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(sandboxctl_http SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
