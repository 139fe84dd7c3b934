#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxctl::engine::kubernetes {

inline constexpr std::string_view scheme = "k8s://";

struct Credential {
  std::string token{};
  /// PEM.
  std::string certificate{}, key{};
};

/// A program that prints a credential.
struct Plugin {
  std::vector<std::string> argv{};
  /// Each as `NAME=VALUE`.
  std::vector<std::string> env{};
  std::string api_version{}, install_hint{};
  bool wants_cluster = false;
};

/// Where a cluster is, and how to be known to it.
struct Access {
  std::string server{}, name_space{};
  /// PEM. Empty is the system's authorities.
  std::string authority{};
  bool verifies = true;
  std::string server_name{}, proxy{};

  Credential credential{};
  /// Is read for each call, since its token is renewed.
  std::filesystem::path token_file{};
  std::optional<Plugin> plugin{};
  /// Those that impersonate.
  std::vector<std::string> headers{};
};

/// Takes `k8s://[CONTEXT][/NAMESPACE]`, and looks where kubectl does: in $KUBECONFIG, else ~/.kube/config,
/// else at the service account of the pod that this runs in. Throws UsageError.
Access find_access(std::string_view url);

}  // namespace sandboxctl::engine::kubernetes
