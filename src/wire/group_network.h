#pragma once

#include <array>
#include <cstdint>

// The containers of a group are on one link of their own: each has a veth pair to a bridge in the last one.
// The engine does not know of that link, so it goes with the containers and leads nowhere else.
namespace sandboxctl::wire {

inline constexpr auto group_interface = "group0";
inline constexpr std::uint8_t group_prefix_length = 24;

/// The range is reserved for documentation, so it hides no real host and `public` needs no exception for it.
constexpr std::array<std::uint8_t, 4> group_address(std::uint8_t member) {
  return {198, 51, 100, static_cast<std::uint8_t>(member + 2)};
}

}  // namespace sandboxctl::wire
