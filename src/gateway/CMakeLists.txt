sandboxctl_module(gateway SOURCES
  client_connection.cpp egress_acceptor.cpp gateway.cpp http1.cpp http2.cpp inflate.cpp login_refresh.cpp process.cpp
  process_log.cpp proxied_request.cpp proxy.cpp refusal.cpp reply_body.cpp tcp_tunnel.cpp upstreams.cpp
  websocket_scrubber.cpp
  PUBLIC sandboxctl_api sandboxctl_tls PRIVATE PkgConfig::NGHTTP2 ZLIB::ZLIB spdlog::spdlog)
