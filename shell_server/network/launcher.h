#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wire/network_rules.h"

// Setting the rules of the `public` network takes NET_ADMIN, which no program of the image may have. Either a
// short-lived container sets them, or the sandbox's own has the capability, and its entrypoint and each exec
// go through wire::launcher_path, which drops it.
namespace sandboxctl::server {

/// Sets the rules in this thread's network namespace. It also denies the subnets that the namespace is on,
/// where other containers are.
void enforce_network_rules(wire::NetworkRules rules);

/// Enforces the encoded rules, and allows the name servers of /etc/resolv.conf.
void restrict_network(std::string_view encoded_rules);

/// Drops NET_ADMIN, and replaces this process with `argv`. No descendant can regain the capability.
[[noreturn]] void execute_without_net_admin(const std::vector<std::string>& argv);

}  // namespace sandboxctl::server
