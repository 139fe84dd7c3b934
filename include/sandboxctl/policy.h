#pragma once

#include <filesystem>
#include <string>

namespace sandboxctl {

/// What a sandbox may reach, and with which credentials. docs/reference/policy.md has the format.
struct Policy {
  /// YAML, or JSON. Empty allows nothing.
  std::string text{};
  /// Names it in errors. Its relative paths count from this file's folder.
  std::filesystem::path file{};
};

/// Reads the file. Its content is checked by what uses it.
Policy load_policy(const std::filesystem::path& file);

/// Lets a sandbox use a Bridge: it gets `bridge.local`, a placeholder token and `sandboxctl-bridge`.
struct BridgeLink {
  std::string url{};
  /// It says whose jobs the sandbox sees.
  std::filesystem::path token_file{};
};

/// A policy's answer to one request.
struct Decision {
  bool allowed = false;
  /// The rule that allows it, or else what would.
  std::string rule{};
  /// Why it is denied, or else what its body must be. May be empty.
  std::string reason{};
};

}  // namespace sandboxctl
