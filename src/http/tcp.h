#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "base/fd.h"

namespace sandboxctl::http {

/// An empty path is none, and with no `ca` the system's authorities count.
struct Tls {
  bool verifies = true;
  std::filesystem::path ca{}, certificate{}, key{};
  /// The name to ask for and to verify, if that is not the host's.
  std::string server_name{};
};

/// Connects to `HOST[:PORT]`, and through no proxy but the one given, as a URL. With `tls` it gives a plain
/// socket, between which and the peer a thread copies. Throws TransportError.
UniqueFd dial_tcp(const std::string& address, const std::optional<Tls>& tls,
                  std::chrono::milliseconds timeout, const std::string& proxy = {});

}  // namespace sandboxctl::http
