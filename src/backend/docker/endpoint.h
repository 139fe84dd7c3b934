#pragma once

#include <optional>
#include <string>

#include "net/tcp.h"

namespace sandboxctl::backend::docker {

struct Endpoint {
  /// The URL includes its scheme.
  std::string url{};
  std::optional<net::Tls> tls{};
};

/// Uses `named` unless it is empty. Otherwise it looks where the docker CLI does, and then for other engines'
/// sockets.
Endpoint find_endpoint(const std::string& named);

/// Says whether this user has Docker or Podman, running or not.
bool is_set_or_installed();

}  // namespace sandboxctl::backend::docker
