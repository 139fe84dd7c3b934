#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace sandboxctl::server {

/// Builds a series of netlink requests, which the kernel takes in one write.
class NetlinkRequests {
 public:
  /// Ends the previous request and begins another. `header` is the fixed header of its netlink family.
  template <typename Header>
  void begin(unsigned type, unsigned flags, const Header& header) {
    begin_with(type, flags, std::as_bytes(std::span{&header, 1}));
  }

  /// Adds the fixed header with which some nested attributes start.
  template <typename Header>
  void put_header(const Header& header) {
    append(std::as_bytes(std::span{&header, 1}));
  }

  template <typename Value>
  void put(unsigned type, const Value& value) {
    put_bytes(type, std::as_bytes(std::span{&value, 1}));
  }
  void put_bytes(unsigned type, std::span<const std::byte> value);
  void put_text(unsigned type, const std::string& text);
  /// Adds an attribute that contains the attributes which `fill` puts.
  void nest(unsigned type, const std::function<void()>& fill);

  /// Gives the error number of the first request that failed, or zero. Answers are discarded.
  [[nodiscard]] int send(int socket) const;

 private:
  void begin_with(unsigned type, unsigned flags, std::span<const std::byte> header);
  void append(std::span<const std::byte> bytes);

  std::string buffer_;
  std::size_t request_start_ = 0;
};

/// `flags` are socket type flags, such as SOCK_NONBLOCK.
UniqueFd open_netlink(int protocol, int flags);

}  // namespace sandboxctl::server
