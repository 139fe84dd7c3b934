#pragma once

#include <atomic>

#include "gateway/audit.h"
#include "gateway/io/network.h"
#include "gateway/io/tls.h"
#include "gateway/judge.h"

namespace sandboxctl::gateway {

/// What all the connections of one sandbox share.
struct Gateway {
  Judge& judge;
  Authority& authority;
  AuditLog& audit;
  Network network;
  /// The room that is set aside for bodies that must be read whole.
  std::atomic<std::size_t> held_bytes = 0;
};

/// Serves one connection of a client in the sandbox, until it ends. SIGPIPE must be blocked.
void serve_client(Gateway& gateway, UniqueFd client) noexcept;

}  // namespace sandboxctl::gateway
