#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxctl {

inline constexpr std::uint64_t KiB = 1024, MiB = 1024 * KiB, GiB = 1024 * MiB;

/// Reads `90` (seconds), `1.5s`, `500ms`, `2m`, `1h30m` or `7d`, up to a year. Throws UsageError.
std::chrono::milliseconds parse_duration(std::string_view text);

/// Reads `4096` (bytes), `512m`, `512MB` or `1.5GiB`, in any case and always binary. Throws UsageError.
std::uint64_t parse_size(std::string_view text);

/// Gives `512 B`, `16 MiB` or `1.5 GiB`.
std::string format_size(std::uint64_t bytes);
/// Such as `1.5 s`.
std::string format_duration(std::chrono::milliseconds duration);

/// Gives `[###...] 50%  1 MiB of 2 MiB`. `total` must not be zero.
std::string progress_bar(std::uint64_t done, std::uint64_t total);

}  // namespace sandboxctl
