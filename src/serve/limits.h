#pragma once

#include <chrono>

#include <sandboxctl/units.h>

// docs/reference/serve.md lists these limits for users.
namespace sandboxctl::serve::limits {

inline constexpr std::size_t connections = 8192;
inline constexpr std::size_t open_requests_of_key = 2048;
inline constexpr std::size_t json_bytes = 1 * MiB;
/// A message of envd's may hold a command's input.
inline constexpr std::size_t message_bytes = 6 * MiB;
inline constexpr std::size_t form_head_bytes = 16 * KiB;
inline constexpr std::size_t files_in_form = 10'000;
/// The kernel passes no variable of 128 KiB to a program.
inline constexpr std::size_t variable_bytes = 127 * KiB;
inline constexpr std::size_t metadata_bytes = 4 * KiB;

inline constexpr std::chrono::minutes idle_connection{10};
inline constexpr std::chrono::seconds head{10}, silence{60}, linger{2};

/// A sandbox runs at most this long without a pause, unless the spec has a ttl.
inline constexpr std::chrono::hours lifetime{24};
inline constexpr std::size_t threads = 1024, starts_at_once = 16, forks = 100, checkpoints = 1000;
inline constexpr std::size_t allowed_hosts = 200, samples = 720, page_size = 100;

inline constexpr std::size_t builds_at_once_of_key = 8, remembered_builds_of_key = 100, build_steps = 500,
                             tags = 100;
inline constexpr std::size_t build_log_bytes = 1 * MiB;
inline constexpr std::uint64_t uploaded_bytes_of_key = 4 * GiB;
inline constexpr std::size_t uploads_of_key = 10'000;
inline constexpr std::chrono::hours build{1}, upload_lifetime{2};
inline constexpr std::chrono::minutes readiness{10};

inline constexpr std::size_t audit_entries = 1000, shown_lines = 20'000, shown_line_bytes = 2000;

}  // namespace sandboxctl::serve::limits
