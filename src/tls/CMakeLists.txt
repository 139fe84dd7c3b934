sandboxctl_module(tls SOURCES certificate_authority.cpp openssl.cpp tls.cpp PUBLIC sandboxctl_net PRIVATE OpenSSL::SSL)
