#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "base/fd.h"

namespace sandboxctl::net {

/// An empty path means that there is no such file. With no `ca`, the system's CAs are trusted.
struct Tls {
  bool verifies = true;
  std::filesystem::path ca{}, certificate{}, key{};
  /// This name is sent as SNI and verified, if it differs from the host's.
  std::string server_name{};
};

/// Connects to `HOST[:PORT]`, and uses no proxy except the URL in `proxy`. With `tls` it gives a plaintext
/// socket, and a thread copies between that and the peer. Throws TransportError.
UniqueFd dial_tcp(const std::string& address, const std::optional<Tls>& tls,
                  std::chrono::milliseconds timeout, const std::string& proxy = {});

}  // namespace sandboxctl::net
