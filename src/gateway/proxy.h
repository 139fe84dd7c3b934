#pragma once

#include <atomic>

#include "net/network.h"
#include "policy/audit.h"
#include "policy/matcher.h"
#include "tls/tls.h"

namespace sandboxctl::gateway {

/// All connections of one sandbox share this state.
struct Gateway {
  policy::PolicyMatcher& matcher;
  tls::CertificateAuthority& authority;
  policy::AuditLog& audit;
  net::Network network;
  /// This counts the bytes now buffered for bodies that must be read whole.
  std::atomic<std::size_t> held_bytes = 0;
};

/// Serves one connection of a client in the sandbox, until it ends. SIGPIPE must be blocked.
void serve_client(Gateway& gateway, UniqueFd client) noexcept;

}  // namespace sandboxctl::gateway
