#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "workspace/tracked.h"

// Describes a repository that the agent started with, as the mount's state folder records it.
namespace sandboxctl::workspace {

struct StartRepository {
  /// The path is relative to the mount, and is empty for its top.
  std::string path;
  /// This is the user's work tree.
  std::filesystem::path host_top;
  /// This is set if only a subfolder of `host_top` is mounted. Its history is then one commit of ours.
  std::string prefix;
  /// This bare repository has the refs, HEAD, index, objects and lfs/objects exactly as the agent got them.
  /// Its objects are hard links to the user's, so their content, mode and owner must never be changed.
  std::filesystem::path snapshot;
  /// This is the user's HEAD commit at the start. It is empty on an unborn branch.
  std::string host_head;
};

/// Gives outer repositories first. A mount from a release that built no git folders has none.
std::vector<StartRepository> start_repositories(const Tracked& tracked);
void save_start_repositories(const Tracked& tracked, const std::vector<StartRepository>& repositories);

/// Gives a fork's state folder all of its parent's start data, but for snapshots that they share by a link.
/// Call it before the fork gets any file.
void share_start(const Tracked& parent, const Tracked& fork);

/// Gives the folder, within a mount's state folder, that holds the snapshots.
std::filesystem::path snapshots_folder(const std::filesystem::path& state);
/// Gives the path at which snapshots_folder() is mounted read-only, so that a `cow` mount's git folders find
/// the user's objects.
std::string borrowed_objects_path(const Mount& mount);

}  // namespace sandboxctl::workspace
