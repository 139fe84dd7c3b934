#pragma once

#include <filesystem>
#include <string>

// An idmap directory holds id-mapped mounts, which the engine needs until it has started a container. The
// mounts expose the user's files, so the directory is outside the state folder, which a user may remove
// recursively.
namespace sandboxctl::workspace {

/// Gives the path of a sandbox's idmap directory, which only root can reach.
std::filesystem::path idmap_dir_of(const std::string& instance);

/// Locks `idmap_dir` for this process, unless it has the lock already, and waits while another process holds
/// it. If this process dies before clear_idmap_dir(), a watcher process clears the directory.
void hold_idmap_dir(const std::filesystem::path& idmap_dir);

/// Unmounts everything in `idmap_dir` and removes it, unless another process holds it. A started container
/// keeps its own mounts. The removal never recurses, since a mount that failed to unmount holds the user's
/// files.
void clear_idmap_dir(const std::filesystem::path& idmap_dir) noexcept;

/// Clears each idmap directory whose holder and watcher have both died, whichever state folder it was for.
void clear_abandoned_idmap_dirs() noexcept;

}  // namespace sandboxctl::workspace
