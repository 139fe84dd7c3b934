#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "workspace/mounts.h"
#include "workspace/volumes.h"

namespace sandboxctl::workspace {

/// Names the host folders that a sandbox's mounts need.
struct MountFolders {
  /// This folder holds the id-mapped mounts until the container runs.
  std::filesystem::path idmap_dir;
  /// This folder holds a state folder for each `cow` and `copy` mount.
  std::filesystem::path states;

  [[nodiscard]] std::filesystem::path state_of(std::size_t mount) const {
    return states / std::to_string(mount);
  }
};

/// Lists what the engine must mount.
struct Attachments {
  std::vector<Bind> binds;
  std::vector<Volume> volumes;
  /// Maps each mount point to the file_identity() of its source, so that the server can check the mount.
  std::map<std::string, std::string> mount_identities;
  /// The agent's files belong to root on the host, so the agent must not be able to make them setuid.
  bool agent_writes_as_root = false;
};

/// Prepares the host's side of a resolved spec's mounts. It may be called again before a container restarts.
/// Throws mount_refused for a mode that cannot work here.
Attachments attach(const Spec& spec, Identity agent, const MountFolders& folders);

/// Tells whether the `cow` mount with this state folder has format 1, whose overlay metadata is in `user.`
/// attributes that anyone can read.
bool has_user_xattrs(const std::filesystem::path& state);

/// Gives the path at which root in the sandbox can read the upper layer of a `cow` mount.
std::string layer_path(std::size_t mount);

}  // namespace sandboxctl::workspace
