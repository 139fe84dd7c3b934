#pragma once

#include "backend/local/cgroups.h"

namespace sandboxctl::backend::local {

struct RuntimeConfig {
  /// Its `binds` hold every mount, and its `env` every variable. Its `volumes` are not read.
  const ContainerRequest& request;
  Cgroups cgroups{};
  std::string id{}, hostname{};
  /// With no path, the runtime makes a network namespace that has only the loopback.
  std::string network_namespace{};
  /// Takes the seccomp profile, and gives its compiled filter or nothing. crun loads that in its place.
  std::function<std::string(const std::string&)> find_compiled_filter{};
};

/// Gives the config.json of a bundle whose root file system is in `rootfs`.
std::string encode(const RuntimeConfig& config);

}  // namespace sandboxctl::backend::local
