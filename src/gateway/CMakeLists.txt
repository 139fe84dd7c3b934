sandboxctl_module(gateway SOURCES
  audit.cpp egress_acceptor.cpp proxied_request.cpp proxy.cpp refusal.cpp scrubber.cpp upstream_connection.cpp
  PUBLIC sandboxctl_policy)
