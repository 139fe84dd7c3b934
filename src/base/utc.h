#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sandboxctl {

/// Such as `2030-01-02T03:04:05.678Z`.
std::string utc_now();
/// Gives the whole seconds since 1970 of a time in RFC 3339.
std::optional<std::int64_t> parse_utc(const std::string& text);

}  // namespace sandboxctl
