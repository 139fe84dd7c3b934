#include "backend/local/network.h"

#include <sstream>

#include "backend/network_rules.h"
#include "base/error.h"
#include "base/socket.h"
#include "base/text.h"

namespace sandboxctl::backend::local {
namespace {

// Every sandbox has these addresses. Pasta would copy the host's, which --allow-host could then not reach.
constexpr auto gateway_address = "10.211.73.1";
constexpr auto sandbox_address = "10.211.73.2";
// Pasta passes queries for this address to the host's first name server.
constexpr auto forwarded_dns_address = "10.211.73.3";

}  // namespace

std::string resolv_conf_for(std::string_view of_host) {
  std::string text;
  for (const auto line : split(of_host, '\n')) {
    std::string keyword, value;
    std::istringstream{std::string{line}} >> keyword >> value;
    const auto address = parse_address(value);
    if (keyword == "nameserver" && address && IpRange{*address}.is_ipv4()) {
      text += "nameserver " + (is_loopback(*address) ? forwarded_dns_address : value) + "\n";
    } else if (keyword == "search" || keyword == "domain" || keyword == "options") {
      text.append(trim(line)).append("\n");
    }
  }
  return text;
}

std::string hosts_file_for(const std::string& hostname, bool has_network) {
  const std::string for_ipv6 = "::1\tlocalhost ip6-localhost ip6-loopback\n";
  if (!has_network) return "127.0.0.1\tlocalhost " + hostname + "\n" + for_ipv6;
  return "127.0.0.1\tlocalhost\n" + for_ipv6 + sandbox_address + "\t" + hostname + "\n";
}

std::vector<Port> with_local_ports(std::vector<Port> ports) {
  std::vector<UniqueFd> held;
  for (auto& port : ports) {
    try {
      port.local = bound_port(held.emplace_back(listen_loopback(port.local)).get());
    } catch (const Error& error) {
      if (error.code() == ErrorCode::permission_denied)
        fail(ErrorCode::invalid_argument, error.what(), "publish on a local port from 1024 up");
      fail(ErrorCode::name_in_use, std::string{"a port to publish is in use: "} + error.what(),
           "pick another, or let the engine pick with --publish 0:PORT");
    }
  }
  return ports;
}

std::vector<std::string> pasta_command() {
  auto program = find_installed("pasta");
  if (!program) {
    fail(ErrorCode::engine_error, "the local engine needs pasta for a network, and it is not installed",
         "run 'sudo apt-get install passt', or use --network none");
  }
#ifdef __x86_64__
  // Pasta would otherwise execute this variant itself, which takes a twentieth of a start.
  if (__builtin_cpu_supports("avx2") && std::filesystem::exists(program->string() + ".avx2"))
    *program += ".avx2";
#endif
  std::vector<std::string> argv{*program};
  const auto add = [&](const std::string& words) {
    for (const auto word : split(words, ' ')) argv.emplace_back(word);
  };
  add("--foreground --quiet --stderr --runas 0:0 --no-netns-quit --config-net --no-dhcp --ipv4-only");
  // With all of these given, pasta needs no route of the host's, and so works offline too.
  add("--interface lo --ns-ifname eth0 --mac-addr 9a:55:9a:55:9a:55 --netmask 29");
  argv.insert(argv.end(), {"--address", sandbox_address, "--gateway", gateway_address, "--dns-forward",
                           forwarded_dns_address});
  // By default pasta would let the sandbox reach the host's loopback, and forward every port both ways.
  add("--no-map-gw --tcp-ports none --udp-ports none --tcp-ns none --udp-ns none");
  return argv;
}

std::string public_network_rules(const Spec& spec, std::string_view resolv_conf) {
  auto rules = network_rules_for(spec);
  std::ranges::copy(wire::name_servers_in(resolv_conf), std::back_inserter(rules.allowed));
  deny_host(rules, addresses_of_this_machine());
  return encode(rules);
}

}  // namespace sandboxctl::backend::local
