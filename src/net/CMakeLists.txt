sandboxctl_module(net SOURCES
  download.cpp http_client.cpp libcurl.cpp messages.cpp network.cpp pump.cpp reply_reader.cpp tcp.cpp
  transfer.cpp url.cpp websocket.cpp
  PUBLIC sandboxctl_wire PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(sandboxctl_net SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
