#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxctl {

/// An IPv4 address is held as ::ffff:a.b.c.d.
using IpAddress = std::array<std::uint8_t, 16>;

std::optional<IpAddress> parse_address(std::string_view text);

/// A range holds the addresses that share their first `bits` bits, counted in the IPv6 form.
class IpRange {
 public:
  explicit IpRange(const IpAddress& member, unsigned bits = 128);

  [[nodiscard]] bool is_ipv4() const;
  [[nodiscard]] bool holds(const IpAddress& address) const;
  [[nodiscard]] bool holds(const IpRange& other) const { return other.bits_ >= bits_ && holds(other.first_); }

  // These three use the range's own family, so an IPv4 address has four bytes.
  [[nodiscard]] std::span<const std::uint8_t> first() const;
  [[nodiscard]] std::vector<std::uint8_t> last() const;
  [[nodiscard]] unsigned prefix_length() const { return is_ipv4() ? bits_ - 96 : bits_; }

  /// Gives the range as ADDRESS/BITS.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string address_text() const;

  bool operator==(const IpRange&) const = default;

 private:
  IpAddress first_;
  unsigned bits_;
};

/// Reads ADDRESS/BITS, or one address.
std::optional<IpRange> parse_range(std::string_view text);

struct InterfaceAddress {
  IpAddress address;
  IpRange subnet;
};

/// Gives the addresses of this network namespace, except loopback addresses.
std::vector<InterfaceAddress> interface_addresses();

bool is_loopback(const IpAddress& address);

}  // namespace sandboxctl
