sandboxctl_module(net SOURCES
  certificate_authority.cpp http_client.cpp inflate.cpp libcurl.cpp messages.cpp network.cpp openssl.cpp pump.cpp
  reply_reader.cpp socket.cpp tcp.cpp tls.cpp transfer.cpp url.cpp websocket.cpp
  PUBLIC sandboxctl_wire PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(sandboxctl_net SYSTEM PRIVATE ${CURL_INCLUDE_DIRS} ${OPENSSL_INCLUDE_DIR} ${ZLIB_INCLUDE_DIRS})
