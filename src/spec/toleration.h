#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sandboxctl::spec {

struct Toleration {
  std::string key{};
  /// With no value, any value is tolerated.
  std::optional<std::string> value{};
  /// An empty effect stands for every effect.
  std::string effect{};
};

/// Reads `KEY[=VALUE][:EFFECT]`. Throws UsageError.
Toleration parse_toleration(std::string_view text);

}  // namespace sandboxctl::spec
