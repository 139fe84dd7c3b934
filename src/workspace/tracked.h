#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/trees.h"
#include "workspace/attachments.h"

namespace sandboxctl::workspace {

/// Describes a `cow` or `copy` mount, whose changes wait for `apply`.
struct Tracked {
  Mount mount;
  /// This is the mount's own folder within the state folder.
  std::filesystem::path state;
  /// The server finds what may have changed at this path, which is the upper layer or the whole copy.
  std::string guest_tree;
  /// Other mounts cover these paths within the mount.
  std::vector<std::string> covered;
  /// Only a forced apply may change these host files.
  std::vector<std::filesystem::path> guarded;
  /// This is the mount's index in the spec.
  std::size_t index = 0;
  /// This `copy` stands in for an overlay, so it leaves out no file that an overlay would show.
  bool copies_all = false;
  /// Files that match these --show-secret patterns are not hidden from the agent.
  std::vector<std::string> shown_secrets{};

  [[nodiscard]] bool is_overlay() const { return mount.mode == MountMode::cow; }
  [[nodiscard]] bool covers(const std::string& path) const;
};

/// Describes a mount of any mode as if it were tracked.
Tracked track(const Spec& spec, std::size_t index, const MountFolders& folders);
/// Describes a folder of the sandbox as if it were a `copy` mount, with no side on the host.
Tracked track_volume(const std::string& guest_path);

/// Gives the entries of `guest_tree` that no other mount covers, or none if the agent has removed its top.
std::vector<tree::Entry> list_guest_tree(client::Client& client, const Tracked& tracked);

/// Removes a file or folder as root. It may be missing, since the user may have removed it meanwhile.
void remove_in_guest(client::Client& client, const std::string& path);

}  // namespace sandboxctl::workspace
