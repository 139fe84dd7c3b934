#pragma once

#include "backend/local/cgroups.h"
#include "backend/local/store.h"

namespace sandboxctl::backend::local {

/// An OCI runtime makes the container: its namespaces, cgroups, capabilities and seccomp filter.
struct Runtime {
  fs::path program{};

  [[nodiscard]] bool is_crun() const { return program.filename().native().starts_with("crun"); }
  [[nodiscard]] bool is_gvisor() const { return program.filename().native().starts_with("runsc"); }

  [[nodiscard]] Cgroups cgroups() const;
  /// Gives the folder in which the runtime keeps what it knows of a container.
  [[nodiscard]] static fs::path state_of(const Store& store, const std::string& id);
  /// Gives a job that runs the runtime with these arguments, for the container `id`.
  [[nodiscard]] wire::HostJob job(const Store& store, const std::string& id, bool has_network,
                                  const std::vector<std::string>& arguments) const;
};

/// With no name, this is $SANDBOXCTL_RUNTIME, else crun, else runc.
Runtime find_runtime(const std::string& name);

}  // namespace sandboxctl::backend::local
