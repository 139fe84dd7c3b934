#pragma once

#include <functional>

#include "backend/docker/endpoint.h"
#include "net/http_client.h"

namespace sandboxctl::backend::docker {

/// A transport reaches an engine over a Unix socket, TCP with or without TLS, or ssh.
struct Transport {
  /// The address appears in messages, and tells one engine from another.
  std::string address{};
  std::optional<std::filesystem::path> socket{};
  net::Dialer dial{};
  /// Gives the hint to show after a connection has broken.
  std::function<std::string()> advise{};
};

/// Throws UsageError for a URL that it cannot use.
Transport make_transport(const Endpoint& endpoint, std::chrono::milliseconds timeout);

}  // namespace sandboxctl::backend::docker
