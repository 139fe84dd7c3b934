#include "backend/network_rules.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "spec/allowed_host.h"

namespace sandboxctl::backend {

// The sandbox's loopback is its own, so those addresses are left out.
std::vector<std::string> outside_addresses(const std::string& host, const Resolver& resolver) {
  auto found = parse_range(host) ? std::vector{host} : resolver(host);
  std::erase_if(found, [](const std::string& one) {
    const auto address = parse_address(one.substr(0, one.find('/')));
    return !address || is_loopback(*address);
  });
  return found;
}

std::vector<std::string> resolve_allowed_hosts(const std::vector<std::string>& hosts, const Environment& env,
                                               const Resolver& resolver) {
  std::set<std::string> all;
  const auto add = [&](const spec::AllowedHost& allowed) {
    const auto addresses = outside_addresses(allowed.host, resolver);
    for (const auto& address : addresses) all.insert(spec::AllowedHost{address, allowed.port}.text());
    return !addresses.empty();
  };
  for (const auto& host : hosts) {
    if (add(spec::parse_allowed_host(host))) continue;
    fail(ErrorCode::invalid_argument,
         "--allow-host " + host + " has no address here that a sandbox could reach",
         "give an address other than the loopback's; this machine's own will do, and on Docker and Podman so "
         "will the sandbox's default gateway");
  }
  for (const auto& proxy : spec::proxies_in(env)) add(proxy);
  return {all.begin(), all.end()};
}

wire::NetworkRules network_rules_for(const Spec& spec) {
  wire::NetworkRules rules;
  for (const auto& text : spec.allow_hosts) {
    const auto allowed = spec::parse_allowed_host(text);
    if (const auto range = parse_range(allowed.host)) rules.allowed.push_back({*range, allowed.port});
  }
  for (const auto& port : spec.publish) rules.published.push_back(port.guest);
  if (spec.route == Route::tcp) rules.published.push_back(wire::tcp_port);
  return rules;
}

// An IPv6 host takes new addresses of its /64 from time to time.
void deny_host(wire::NetworkRules& rules, const std::vector<IpAddress>& addresses) {
  for (const auto& address : addresses)
    rules.deny(IpRange{address}.is_ipv4() ? IpRange{address} : IpRange{address, 64});
}

std::vector<IpAddress> addresses_of_this_machine() {
  std::vector<IpAddress> addresses;
  for (const auto& own : interface_addresses()) addresses.push_back(own.address);
  return addresses;
}

void fail_to_restrict(const std::string& why) {
  fail(ErrorCode::start_failed, "the sandbox cannot be kept from private addresses: " + why,
       "use --network open to let it reach them, or --network none");
}

}  // namespace sandboxctl::backend
