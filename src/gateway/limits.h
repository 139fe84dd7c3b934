#pragma once

#include <chrono>
#include <cstddef>

#include <sandboxctl/units.h>

// What the gateway accepts. docs/limits.md lists these for users.
namespace sandboxctl::gateway::limits {

inline constexpr std::size_t head_bytes = 64 * KiB;
inline constexpr std::size_t headers = 200;
inline constexpr std::size_t target_bytes = 16 * KiB;
/// Of a policy's rules, paths and repositories together.
inline constexpr std::size_t policy_items = 10'000;
inline constexpr std::size_t push_commands_bytes = 256 * KiB;
inline constexpr std::uint64_t push_bytes = 2 * GiB;
inline constexpr std::size_t api_body = 1 * MiB;
inline constexpr std::size_t amended_reply = 8 * MiB;
inline constexpr int graphql_depth = 32;
/// Counted after fragments are expanded.
inline constexpr std::size_t graphql_fields = 10'000;
inline constexpr std::size_t inference_body = 32 * MiB;
/// Of all the bodies that are held at once.
inline constexpr std::size_t held_bodies = 256 * MiB;
inline constexpr std::size_t links = 20'000;
inline constexpr std::size_t secret_bytes = 16 * KiB;
/// A shorter one would be found in innocent text.
inline constexpr std::size_t shortest_scrubbed = 8;
inline constexpr std::uint64_t audit_bytes = 1 * GiB;
inline constexpr std::chrono::seconds connect{30};
/// A model may think for this long before its first byte.
inline constexpr std::chrono::minutes silence{15};

}  // namespace sandboxctl::gateway::limits
