#include "net/network.h"

#include <netdb.h>
#include <netinet/tcp.h>

#include <array>
#include <memory>

#include "base/environment.h"
#include "base/error.h"
#include "base/ip_address.h"
#include "base/text.h"
#include "net/http_client.h"
#include "wire/url.h"

namespace sandboxctl::net {
namespace {

// `text` is ADDRESS/BITS.
bool is_in_range(const IpAddress& address, std::string_view text) {
  const auto range = parse_range(text);
  return contains(text, "/") && range && range->holds(address);
}

bool is_in_any(const IpAddress& address, std::string_view ranges) {
  return std::ranges::any_of(split(ranges, ' '), [&](auto range) { return is_in_range(address, range); });
}

bool is_exempt(const Site& site, std::string_view exemptions) {
  const auto address = parse_address(site.host);
  if (site.host == "localhost" || (address && is_loopback(*address))) return true;
  return std::ranges::any_of(split(exemptions, ','), [&](std::string_view written) {
    auto entry = lower_case(trim(written));
    if (entry == "*" || (address && is_in_range(*address, entry))) return true;
    entry.erase(0, entry.find_first_not_of("*."));
    return !entry.empty() &&
           (("." + site.host).ends_with("." + entry) || ("." + site.address()).ends_with("." + entry));
  });
}

using AddressList = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

AddressList look_up(const std::string& host, std::uint16_t port, int flags) {
  addrinfo hints{};
  hints.ai_flags = flags;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) found = nullptr;
  return {found, ::freeaddrinfo};
}

std::vector<std::string> addresses_of(const std::string& host, int flags) {
  std::vector<std::string> addresses;
  const auto list = look_up(host, 0, flags);
  for (const auto* entry = list.get(); entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0)
      addresses.emplace_back(text.data());
  }
  return addresses;
}

UniqueFd dial_address(const std::string& address, std::uint16_t port) {
  const auto target = look_up(address, port, AI_NUMERICHOST);
  if (!target) throw TransportError{"the address is malformed"};
  UniqueFd socket{::socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (!socket || (::connect(socket.get(), target->ai_addr, target->ai_addrlen) < 0 && errno != EINPROGRESS))
    throw TransportError{std::generic_category().message(errno)};
  return socket;
}

}  // namespace

std::optional<OuterProxy> Network::proxy_for(const Site& site) const {
  const auto setting = [&](const std::string& name) {
    const auto found = proxy_variables.find(name);
    return found != proxy_variables.end() ? std::string_view{found->second} : "";
  };
  auto url = setting(site.is_tls ? "https_proxy" : "http_proxy");
  if (url.empty() || is_exempt(site, setting("no_proxy"))) return std::nullopt;
  if (url.starts_with("http://")) url.remove_prefix(7);
  if (contains(url, "://"))
    fail(ErrorCode::unsupported, "the host's own proxy is not an http:// one",
         "set https_proxy and http_proxy to one");
  const auto at = url.rfind('@');
  const auto address = url.substr(at + 1);
  OuterProxy proxy{parse_site(address.substr(0, address.find('/')), false)};
  if (at != std::string_view::npos)
    proxy.authorization = "Basic " + to_base64(wire::percent_decode(url.substr(0, at)));
  return proxy;
}

Network host_network() {
  Network network{[](const std::string& host) { return addresses_of(host, 0); }, dial_address};
  for (const auto* upper : {"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}) {
    const auto lower = lower_case(upper);
    network.proxy_variables[lower] = variable(lower.c_str()).value_or(variable(upper).value_or(""));
  }
  return network;
}

bool is_public_address(const std::string& address) {
  auto bytes = parse_address(address);
  if (!bytes) return false;
  // NAT64 leads to the IPv4 address in its last four bytes.
  if (is_in_range(*bytes, "64:ff9b::/96"))
    std::copy_n(parse_address("0.0.0.0").value_or(IpAddress{}).begin(), 12, bytes->begin());
  // The single address is Azure's own service. The last two tunnel to any IPv4 address.
  constexpr auto special =
      "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 "
      "192.0.0.0/24 "
      "192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 2001::/32 2002::/16";
  return is_in_any(*bytes, "0.0.0.0/0 2000::/3") && !is_in_any(*bytes, special);
}

std::vector<std::string> numeric_addresses(const std::string& host) {
  return addresses_of(host, AI_NUMERICHOST);
}

}  // namespace sandboxctl::net
