#pragma once

#include "backend/container.h"

namespace sandboxctl::backend::local {

/// Says how this machine and user can limit a container.
struct Cgroups {
  enum class Driver {
    none,
    cgroupfs,    ///< The runtime makes the cgroups.
    helper,      ///< We make cgroups of v1, and the helper enters them, which is much quicker.
    systemd,     ///< The runtime asks the system's systemd for a scope.
    user_scope,  ///< The helper runs in a scope of the user's systemd, which only the user can ask for.
  };

  Driver driver = Driver::none;
  bool is_v2 = false;
  /// A v2 tree is mounted beside those of v1.
  bool is_hybrid = false;
  bool limits_swap = false;
  /// These are among `cpus`, `memory` and `pids`.
  std::vector<std::string> missing_limits{};

  [[nodiscard]] bool are_made_by_runtime() const {
    return driver == Driver::cgroupfs || driver == Driver::systemd;
  }
  [[nodiscard]] bool can_limit(const std::string& limit) const;
  /// These two are for Driver::helper, and the first gives nothing under any other.
  [[nodiscard]] std::vector<std::string> folders_for(const std::string& id) const;
  void make(const std::string& id, const ContainerRequest& request) const;
  /// Gives the cgroups to remove once a container has ended. systemd removes its scopes by itself.
  [[nodiscard]] std::vector<std::string> left_by(const std::string& id) const;
  /// Gives the `cgroupsPath` of the runtime's configuration.
  [[nodiscard]] std::string path_for(const std::string& id) const;
  /// Gives the command that runs another in a scope with the container's limits, if this driver needs one.
  [[nodiscard]] std::vector<std::string> scope_command(const std::string& id,
                                                       const ContainerRequest& request) const;
};

inline constexpr int cpu_period_us = 100'000;

const Cgroups& find_cgroups();

}  // namespace sandboxctl::backend::local
