#pragma once

#include "workspace/history.h"
#include "workspace/mount_changes.h"

// Besides writing a mount's files, an apply advances the baseline, and keeps the sandbox's view of the mount
// unchanged.
namespace sandboxctl::workspace {

/// Writes the changes that were found. If it is cut short, the changes found next are those that remain.
void apply_to_host(MountChanges& mount);

/// After an undo, makes the agent's versions of these edits count as unapplied again.
void unapply(const std::filesystem::path& mount_state, const std::vector<HistoryFile>& files,
             const Changes& undone);

/// Removes the folders that an apply had to leave empty. Call it just before the sandbox is removed.
void remove_emptied_folders(const MountChanges& mount);

}  // namespace sandboxctl::workspace
