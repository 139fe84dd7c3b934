#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/command.h>

#include "base/fd.h"
#include "gateway/url.h"

namespace sandboxctl::gateway {

/// A proxy through which the host itself must go.
struct OuterProxy {
  Site site{};
  /// For Proxy-Authorization. May be empty.
  std::string authorization{};
};

/// All that the gateway needs of the host's network. Addresses are numeric.
struct Network {
  /// Gives none for a name that does not resolve.
  std::function<std::vector<std::string>(const std::string& host)> resolve{};
  /// Only starts to connect. Throws http::TransportError.
  std::function<UniqueFd(const std::string& address, std::uint16_t port)> dial{};
  /// `https_proxy`, `http_proxy` and `no_proxy`.
  Environment proxy_variables{};

  /// Throws UsageError for a proxy that is not plain HTTP.
  [[nodiscard]] std::optional<OuterProxy> proxy_for(const Site& site) const;
};

/// With this process's proxy variables.
Network host_network();

/// False for loopback, private, link-local, multicast and other special addresses, however they are wrapped.
bool is_public_address(const std::string& address);
/// Denies a site unless all these addresses of it are public.
void require_public(const Site& site, const std::vector<std::string>& addresses);
/// Gives none unless the host is an address, in any of its spellings.
std::vector<std::string> numeric_addresses(const std::string& host);

}  // namespace sandboxctl::gateway
