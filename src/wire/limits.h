#pragma once

#include <chrono>
#include <cstddef>

#include <sandboxctl/units.h>

// These are the limits on what the server accepts. docs/reference/limits.md lists them for users.
namespace sandboxctl::wire::limits {

inline constexpr std::size_t header_bytes = 32 * KiB;
inline constexpr std::size_t json_bytes = 8 * MiB;
inline constexpr int json_depth = 32;
inline constexpr std::size_t json_values = 200'000;
inline constexpr std::size_t connections = 512;
inline constexpr std::size_t anonymous_connections = 128;
inline constexpr std::size_t sessions = 256;
inline constexpr std::size_t processes = 256;
inline constexpr std::size_t watchers = 64;
inline constexpr std::size_t held_events = 4 * MiB;
inline constexpr std::size_t process_output = 1 * MiB;
inline constexpr std::size_t collected_output = 16 * MiB;
inline constexpr std::size_t shell_state = 8 * MiB;
inline constexpr std::size_t folder_entries = 200'000;
inline constexpr std::chrono::milliseconds timeout = std::chrono::hours{24 * 365};
/// This is thirty years, which no clock overflows on.
inline constexpr std::chrono::milliseconds time_left{1'000'000'000'000};
/// One request waits at most this long for a background process.
inline constexpr std::chrono::milliseconds wait = std::chrono::seconds{30};

}  // namespace sandboxctl::wire::limits
