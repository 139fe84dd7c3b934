#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandboxctl/spec.h"

namespace sandboxctl::spec {

/// Holds one value of --allow-host.
struct AllowedHost {
  /// The host is a name, an address, or a range as ADDRESS/BITS.
  std::string host{};
  /// Zero allows every port.
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const;
};

/// Reads `HOST[:PORT]`. An IPv6 address with a port is in brackets. Throws UsageError.
AllowedHost parse_allowed_host(std::string_view text);

/// Gives the host and port in a URL, whose scheme may be left out.
std::optional<AllowedHost> server_in(std::string_view url);

/// Gives the servers named by `https_proxy` and the related variables. A value that names none is skipped.
std::vector<AllowedHost> proxies_in(const Environment& env);

}  // namespace sandboxctl::spec
