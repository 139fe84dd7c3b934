#pragma once

#include <list>

#include "client/freeze.h"
#include "lifecycle/group/group_file.h"
#include "lifecycle/locked_sandbox.h"

// These functions reach the sidecars of a sandbox that exists. For a sandbox with none they do nothing.
namespace sandboxctl::lifecycle {

struct Sidecar {
  GroupService service;
  state::SandboxFolder folder;
  state::Record record;

  /// Throws sandbox_dead if its container is gone.
  [[nodiscard]] backend::Container container(const Manager::Context& context) const;
};

/// `folder` is the leader's.
std::vector<Sidecar> sidecars_of(const Manager::Context& context, const state::SandboxFolder& folder);
/// Gives a client for each sidecar that runs.
std::vector<std::shared_ptr<client::Client>> connect_sidecars(const Manager::Context& context,
                                                              const state::SandboxFolder& folder);
void remove_sidecars(const Manager::Context& context, const state::SandboxFolder& folder);

/// Gives nothing for the sandbox's own service. Throws not_found, which lists the services.
std::optional<Sidecar> find_service(const Manager::Context& context, const backend::Container& sandbox,
                                    const std::string& name);
/// This implements Sandbox::service.
std::unique_ptr<Sandbox::State> attach_service(const Sandbox::State& sandbox, const std::string& name);
void describe_services(const Manager::Context& context, const backend::Container& sandbox, SandboxInfo& info);

/// Holds the sidecars of a locked sandbox, for a checkpoint of them all at one instant.
class LockedSidecars {
 public:
  /// Throws if the sandbox is itself a sidecar.
  explicit LockedSidecars(const LockedSandbox& leader);

  /// Each stays frozen until this object is destroyed, or `thaw` is called.
  void freeze();
  void thaw() { freezes.clear(); }

  std::list<LockedSandbox> all;
  std::list<client::Freeze> freezes;
};

}  // namespace sandboxctl::lifecycle
