#pragma once

#include <filesystem>
#include <string>
#include <vector>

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

/// What `sandboxctl refresh-login` does for a gateway, which gives it the description of a `login` secret.
void refresh_login(const std::string& description);

/// Lets a sandbox use a Bridge: it gets `bridge.local`, a placeholder token and `sandboxctl-bridge`.
struct BridgeLink {
  std::string url{};
  /// It says whose jobs the sandbox sees.
  std::filesystem::path token_file{};
};

/// What Manager::allow adds to a sandbox's policy, for each host. The keys of an `allow` rule have these
/// names.
struct AllowOptions {
  /// `http`, or `tcp` for any bytes to one host and port.
  std::string protocol = "http";
  /// Empty is GET and HEAD.
  std::vector<std::string> methods{};
  /// Empty is all.
  std::vector<std::string> paths{};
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
