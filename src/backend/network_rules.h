#pragma once

#include <functional>

#include "backend/backend.h"
#include "wire/network_rules.h"

// Each back end enforces the `public` network in its own way, from the rules that are made here.
namespace sandboxctl::backend {

/// Gives the addresses of a name, or none.
using Resolver = std::function<std::vector<std::string>(const std::string& name)>;

/// Gives the values of --allow-host with addresses in place of names, plus the proxies that `env` names.
/// Throws UsageError for a value that has no reachable address.
std::vector<std::string> resolve_allowed_hosts(const std::vector<std::string>& hosts, const Environment& env,
                                               const Resolver& resolver);

/// Resolves a name or an address, and leaves out loopback addresses.
std::vector<std::string> outside_addresses(const std::string& host, const Resolver& resolver);

/// The spec must be resolved.
wire::NetworkRules network_rules_for(const Spec& spec);

/// Denies the addresses of the machine that runs the sandbox.
void deny_host(wire::NetworkRules& rules, const std::vector<IpAddress>& addresses);
std::vector<IpAddress> addresses_of_this_machine();

[[noreturn]] void fail_to_restrict(const std::string& why);

}  // namespace sandboxctl::backend
