#pragma once

#include <filesystem>
#include <string>

namespace sandboxctl::spec {

/// Exactly one of `file` and `variable` is set.
struct BuildSecret {
  std::string id{};
  std::filesystem::path file{};
  std::string variable{};

  /// Throws UsageError if the file or the variable is missing.
  [[nodiscard]] std::string read() const;
};

/// Reads an item of Spec::build_secrets. Throws UsageError.
BuildSecret parse_build_secret(const std::string& text);

}  // namespace sandboxctl::spec
