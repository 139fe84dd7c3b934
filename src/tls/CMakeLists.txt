sandboxctl_module(tls SOURCES certificate_authority.cpp client_hello.cpp openssl.cpp server_identity.cpp session.cpp tls.cpp
  PUBLIC sandboxctl_async PRIVATE OpenSSL::SSL)
