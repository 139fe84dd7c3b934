#include "base/ip_address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl {
namespace {

constexpr IpAddress first_ipv4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr std::size_t ipv4_offset = 12;

std::uint8_t mask_of_byte(std::size_t index, unsigned bits) {
  const auto kept = std::clamp(static_cast<int>(bits) - static_cast<int>(8 * index), 0, 8);
  return static_cast<std::uint8_t>(0xff00U >> static_cast<unsigned>(kept));
}

IpAddress masked(IpAddress address, unsigned bits) {
  for (std::size_t index = 0; index < address.size(); ++index) address.at(index) &= mask_of_byte(index, bits);
  return address;
}

// An IPv4 address takes the last four bytes of `rest`.
IpAddress read_address(const sockaddr* address, IpAddress rest) {
  if (address->sa_family == AF_INET) {
    sockaddr_in ipv4{};
    std::memcpy(&ipv4, address, sizeof ipv4);
    std::memcpy(&rest.at(ipv4_offset), &ipv4.sin_addr, sizeof ipv4.sin_addr);
    return rest;
  }
  sockaddr_in6 ipv6{};
  std::memcpy(&ipv6, address, sizeof ipv6);
  return std::bit_cast<IpAddress>(ipv6.sin6_addr);
}

}  // namespace

std::optional<IpAddress> parse_address(std::string_view text) {
  IpAddress bytes{};
  const auto as_ipv6 = (contains(text, ":") ? "" : "::ffff:") + std::string{text};
  return ::inet_pton(AF_INET6, as_ipv6.c_str(), bytes.data()) == 1 ? std::optional{bytes} : std::nullopt;
}

IpRange::IpRange(const IpAddress& member, unsigned bits) : first_(masked(member, bits)), bits_(bits) {}

bool IpRange::is_ipv4() const { return masked(first_, 96) == first_ipv4; }

bool IpRange::holds(const IpAddress& address) const { return masked(address, bits_) == first_; }

std::span<const std::uint8_t> IpRange::first() const {
  return std::span{first_}.subspan(is_ipv4() ? ipv4_offset : 0);
}

std::vector<std::uint8_t> IpRange::last() const {
  std::vector<std::uint8_t> bytes{first().begin(), first().end()};
  for (std::size_t index = 0; index < bytes.size(); ++index)
    bytes[index] |= static_cast<std::uint8_t>(~mask_of_byte(index, prefix_length()));
  return bytes;
}

std::string IpRange::address_text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(is_ipv4() ? AF_INET : AF_INET6, first().data(), text.data(), text.size());
}

std::string IpRange::text() const { return address_text() + "/" + std::to_string(prefix_length()); }

std::optional<IpRange> parse_range(std::string_view text) {
  const auto slash = text.find('/');
  const auto address = parse_address(text.substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string_view::npos) return IpRange{*address};
  const unsigned implied = contains(text, ":") ? 0 : 96;
  const auto bits = parse_integer<unsigned>(text.substr(slash + 1));
  if (!bits || *bits > 128 - implied) return std::nullopt;
  return IpRange{*address, implied + *bits};
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  check(::getifaddrs(&first), "list the network's addresses");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> list{first, ::freeifaddrs};
  IpAddress ones{};
  ones.fill(0xff);
  std::vector<InterfaceAddress> found;
  for (const auto* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_netmask == nullptr) continue;
    if (entry->ifa_addr->sa_family != AF_INET && entry->ifa_addr->sa_family != AF_INET6) continue;
    const auto address = read_address(entry->ifa_addr, first_ipv4);
    unsigned bits = 0;
    for (const auto byte : read_address(entry->ifa_netmask, ones))
      bits += static_cast<unsigned>(std::popcount(byte));
    if (!is_loopback(address)) found.push_back({address, IpRange{address, bits}});
  }
  return found;
}

bool is_loopback(const IpAddress& address) {
  if (IpRange{address}.is_ipv4()) return address.at(ipv4_offset) == 127;
  return address == std::bit_cast<IpAddress>(in6addr_loopback);
}

}  // namespace sandboxctl
