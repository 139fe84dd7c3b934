#pragma once

#include <chrono>
#include <cstddef>

#include <sandboxctl/units.h>

// These limits apply to the gateway. docs/reference/limits.md lists them for users.
namespace sandboxctl::policy::limits {

/// This limits a policy's rules, paths and repositories together.
inline constexpr std::size_t policy_items = 10'000;
inline constexpr std::size_t push_commands_bytes = 256 * KiB;
inline constexpr std::uint64_t push_bytes = 2 * GiB;
inline constexpr std::size_t api_body = 1 * MiB;
inline constexpr std::size_t amended_reply = 8 * MiB;
inline constexpr int graphql_depth = 32;
/// The fields are counted after fragments are expanded.
inline constexpr std::size_t graphql_fields = 10'000;
inline constexpr std::size_t inference_body = 32 * MiB;
/// This limits the total size of the bodies that are buffered at once.
inline constexpr std::size_t held_bodies = 256 * MiB;
/// This limits a model's reply, or one event of it, that is read to count its tokens.
inline constexpr std::size_t counted_reply = 8 * MiB;
/// These two count a sandbox's connections to the gateway, and the requests that are under way on all of
/// them.
inline constexpr std::size_t clients = 4096, open_requests = 8192;
inline constexpr std::size_t streams_of_client = 2048;
/// A WebSocket, a gRPC call or a TCP connection may be silent for this long.
inline constexpr std::chrono::hours duplex_silence{24};
inline constexpr std::size_t rule_changes = 1000;
inline constexpr std::size_t links = 20'000;
inline constexpr std::size_t secret_bytes = 16 * KiB;
inline constexpr std::chrono::seconds secret_command{30};
/// A shorter secret is not scrubbed, since it would also match unrelated text.
inline constexpr std::size_t shortest_scrubbed = 8;
inline constexpr std::uint64_t audit_bytes = 1 * GiB;
}  // namespace sandboxctl::policy::limits
