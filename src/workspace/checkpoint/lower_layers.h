#pragma once

#include "workspace/checkpoint/packs.h"
#include "workspace/checkpoint/saved_tree.h"

namespace sandboxctl::workspace {

/// These layers lie below the upper layer of a restored mount or volume, and show a checkpoint's files. The
/// largest packs are layers as they are. A layer above them has the folders, the links and all other files,
/// and a layer below them hides what the agent had deleted.
class LowerLayers {
 public:
  /// Makes the layers, unless an earlier call has. `packs` are those of the checkpoint's sandbox.
  LowerLayers(const SavedTree& saved, const Packs& packs);

  /// Makes the mount with this state folder use them from its next start.
  void add_to(const std::filesystem::path& mount_state) const;
  /// Gives the layers' folders, with the top one first.
  [[nodiscard]] std::vector<std::filesystem::path> folders() const;
  /// Only root can give these entries their owners, so they must be written through the sandbox's server. The
  /// list has their parents too.
  [[nodiscard]] const std::vector<SavedEntry>& missing() const { return missing_.entries; }

 private:
  std::filesystem::path folder_;
  Manifest missing_;
};

}  // namespace sandboxctl::workspace
