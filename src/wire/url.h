#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxctl::wire {

using Query = std::map<std::string, std::string>;

struct Target {
  std::string path{};
  Query query{};
};

std::string percent_encode(std::string_view text);
/// Throws UsageError for a `%` without two hex digits.
std::string percent_decode(std::string_view text);

/// Gives the part of `path` that `*` matches, or an empty string if the pattern has no `*`. Gives
/// std::nullopt if the path does not match.
std::optional<std::string_view> match_route(std::string_view pattern, std::string_view path);

/// `path` must be encoded already. Empty values are left out.
std::string make_target(std::string_view path, const Query& query);
/// Decodes the query, and leaves the path as it is. Throws UsageError.
Target parse_target(std::string_view text);

}  // namespace sandboxctl::wire
