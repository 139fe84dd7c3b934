sandboxctl_module(gateway SOURCES
  egress_acceptor.cpp inflate.cpp process.cpp process_log.cpp proxied_request.cpp proxy.cpp refusal.cpp
  upstream_connection.cpp
  PUBLIC sandboxctl_api sandboxctl_tls PRIVATE ZLIB::ZLIB spdlog::spdlog)
