#pragma once

#include "workspace/checkpoint/saved_mount.h"
#include "workspace/mount_changes.h"

// These functions compare a mount with a checkpoint that was taken at the time `taken`.
namespace sandboxctl::workspace {

/// Fills `mount.changes` with edits that lead from the checkpoint to what the agent has now. They are only to
/// be shown, and never applied.
void find_changes_since(MountChanges& mount, SavedMount& saved, Time taken, const Selection& selection,
                        const IndexLookup& in_agents_index);

/// Gives the files that the host has written or deleted since, outside any `.git`.
std::vector<std::filesystem::path> host_changes_since(const Tracked& tracked, Time taken);

}  // namespace sandboxctl::workspace
