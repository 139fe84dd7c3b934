sandboxctl_module(gateway
  SOURCES audit.cpp exchange.cpp guest.cpp inference.cpp judge.cpp placeholders.cpp policy_file.cpp profiles.cpp
    proxy.cpp refusal.cpp registries.cpp rules.cpp scrubber.cpp secret.cpp url.cpp
    scm/forges.cpp scm/git.cpp scm/github.cpp scm/gitlab.cpp scm/grants.cpp scm/graphql.cpp scm/push.cpp
    io/authority.cpp io/inflate.cpp io/link.cpp io/messages.cpp io/network.cpp io/openssl.cpp io/socket.cpp io/tls.cpp
  PUBLIC sandboxctl_spec PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(sandboxctl_gateway SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR} ${ZLIB_INCLUDE_DIRS})
