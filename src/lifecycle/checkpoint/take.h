#pragma once

#include "client/freeze.h"
#include "lifecycle/checkpoint/store.h"
#include "lifecycle/group/sidecars.h"

namespace sandboxctl::lifecycle {

/// Says what a checkpoint takes, besides the settings and the shells' state.
struct Parts {
  /// The root comes with the volumes.
  bool root = true;
  bool tracked_mounts = true, rw_mounts = false;
};

/// Takes a checkpoint that does not count yet: see CheckpointStore::publish. The freeze must come after the
/// sandbox's lock, so that it is not frozen while its caller waits.
Checkpoint take(LockedSandbox& box, const CheckpointStore& store, const client::Freeze& freeze, Parts parts);

/// Takes a checkpoint with the label and the kind in `info`. Unless it is of the workspace, each sidecar gets
/// one of the same label first, and must be frozen. `complete` sees the sandbox's own before it counts.
Checkpoint take_and_publish(LockedSandbox& box, LockedSidecars& sidecars, const client::Freeze& freeze,
                            const CheckpointInfo& info,
                            const std::function<void(Checkpoint&)>& complete = {});

/// Throws unless the engine can start a sandbox from a checkpoint that stands on these roots.
void require_room_for_layers(const std::vector<std::string>& roots, std::size_t spare = 0);

/// This implements Sandbox::checkpoint.
std::string checkpoint(const Sandbox::State& box, const std::string& label, const CheckpointOptions& options);

/// Warns of each `rw` mount, and gives its folder of the host.
std::vector<std::filesystem::path> warn_of_rw_mounts(const LockedSandbox& box);

}  // namespace sandboxctl::lifecycle
