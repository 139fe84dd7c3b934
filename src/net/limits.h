#pragma once

#include <chrono>

#include <sandboxctl/units.h>

// These limits hold for the gateway and the bridge alike.
namespace sandboxctl::net::limits {

inline constexpr std::size_t head_bytes = 64 * KiB;
inline constexpr std::size_t headers = 200;
inline constexpr std::size_t target_bytes = 16 * KiB;
inline constexpr std::chrono::seconds connect{30};
/// A model may think for this long before its first byte.
inline constexpr std::chrono::minutes silence{15};

}  // namespace sandboxctl::net::limits
