#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/ip_address.h"

// These rules say what a sandbox on the `public` network can reach.
namespace sandboxctl::wire {

/// The engine mounts here a copy of the server that root in the sandbox cannot replace (see
/// shell_server/network/launcher.h). The path is in /dev, since root could rename a folder of the image.
inline constexpr auto launcher_path = "/dev/sandboxctl-launcher";

/// Every message about a failure to set the rules starts with this text.
inline constexpr auto network_rules_failure = "cannot restrict the network";

/// The subcommand `hold-network` prints this once the rules are set.
inline constexpr auto network_held = "the network is restricted\n";

struct Destination {
  IpRange range;
  /// The port applies to TCP and UDP. Zero allows every port and protocol.
  std::uint16_t port = 0;
};

struct NetworkRules {
  /// These destinations are allowed even if a denied range holds them.
  std::vector<Destination> allowed{};
  /// Replies from these TCP ports are allowed.
  std::vector<std::uint16_t> published{};
  /// These ranges are denied in addition to private_ranges().
  std::vector<IpRange> denied{};

  /// Does nothing if the range is denied already.
  void deny(const IpRange& range);
};

/// Gives the private, link-local, carrier-grade, multicast and reserved ranges, and clouds' own services.
const std::vector<IpRange>& private_ranges();

/// Gives the name servers that a resolver would use from the text of a resolv.conf.
std::vector<Destination> name_servers_in(std::string_view resolv_conf);

std::string encode(const NetworkRules& rules);
NetworkRules decode_network_rules(std::string_view text);

}  // namespace sandboxctl::wire
