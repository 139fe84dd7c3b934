#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace sandboxctl {

/// Every engine gives this PATH to an image that sets none.
inline constexpr auto default_search_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Gives an environment variable of this process. An empty variable counts as unset.
inline std::optional<std::string> variable(const char* name) {
  const auto* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>{value} : std::nullopt;
}

}  // namespace sandboxctl
