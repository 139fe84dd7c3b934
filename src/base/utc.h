#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sandboxctl {

/// Gives the current time in the form `2030-01-02T03:04:05.678Z`.
std::string utc_now();
/// Does the same for a time in milliseconds since 1970.
std::string format_utc(std::int64_t milliseconds);
std::int64_t unix_milliseconds();
/// Converts an RFC 3339 time to whole seconds since 1970.
std::optional<std::int64_t> parse_utc(const std::string& text);

}  // namespace sandboxctl
