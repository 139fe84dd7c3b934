#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/command.h>

#include "base/fd.h"
#include "net/url.h"

namespace sandboxctl::net {

/// The host itself must connect through this proxy.
struct OuterProxy {
  Site site{};
  /// This is the value of Proxy-Authorization, and may be empty.
  std::string authorization{};
};

/// The gateway uses the host's network only through this struct. Addresses are numeric.
struct Network {
  /// Gives no address for a name that does not resolve.
  std::function<std::vector<std::string>(const std::string& host)> resolve{};
  /// Starts a non-blocking connect. Throws TransportError.
  std::function<UniqueFd(const std::string& address, std::uint16_t port)> dial{};
  /// The keys are `https_proxy`, `http_proxy` and `no_proxy`.
  Environment proxy_variables{};

  /// Throws UsageError for a proxy that is not plain HTTP.
  [[nodiscard]] std::optional<OuterProxy> proxy_for(const Site& site) const;
};

/// Gives the real network, with this process's proxy variables.
Network host_network();

/// Gives false for loopback, private, link-local, multicast and other special addresses, even when they are
/// embedded in IPv6.
bool is_public_address(const std::string& address);
/// Gives no address unless `host` is an IP address, in any of its spellings.
std::vector<std::string> numeric_addresses(const std::string& host);

}  // namespace sandboxctl::net
