#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxctl::backend::kubernetes {

inline constexpr std::string_view scheme = "k8s://";

struct Credential {
  std::string token{};
  /// Both are PEM text.
  std::string certificate{}, key{};
};

/// An exec plugin is a program that prints a credential.
struct Plugin {
  std::vector<std::string> argv{};
  /// Each entry is `NAME=VALUE`.
  std::vector<std::string> env{};
  std::string api_version{}, install_hint{};
  bool wants_cluster = false;
};

/// Says where a cluster is, and how to authenticate to it.
struct Access {
  std::string server{}, name_space{};
  /// This is the CA certificate as PEM. If it is empty, the system's CAs are trusted.
  std::string authority{};
  bool verifies = true;
  std::string server_name{}, proxy{};

  Credential credential{};
  /// The file is read for each call, since its token is rotated.
  std::filesystem::path token_file{};
  std::optional<Plugin> plugin{};
  /// These are the `Impersonate-*` headers.
  std::vector<std::string> headers{};
};

/// Takes `k8s://[CONTEXT][/NAMESPACE]`, and looks where kubectl does: in $KUBECONFIG, else ~/.kube/config,
/// else at the service account of the pod that this runs in. Throws UsageError.
Access find_access(std::string_view url);

}  // namespace sandboxctl::backend::kubernetes
