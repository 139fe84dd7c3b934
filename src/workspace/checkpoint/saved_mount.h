#pragma once

#include "workspace/capture.h"
#include "workspace/checkpoint/packs.h"
#include "workspace/checkpoint/saved_tree.h"
#include "workspace/layer.h"

namespace sandboxctl::workspace {

Version version_of(const std::optional<CapturedFile>& file);

/// Reads a mount as a checkpoint has it, with no sandbox. Paths are relative to the host tree.
class SavedMount {
 public:
  /// `tracked` and `packs` must outlive this object.
  SavedMount(const Tracked& tracked, const SavedTree& saved, const Packs& packs);
  SavedMount(const SavedMount&) = delete;
  SavedMount& operator=(const SavedMount&) = delete;

  /// Gives a file or link of `layer`.
  [[nodiscard]] std::optional<CapturedFile> read(const std::string& path) const;
  /// Gives a text that is equal for two checkpoints of a sandbox only if they have the same version there.
  [[nodiscard]] std::string identity(const std::string& path) const;
  /// Tells whether the agent may have had an unapplied change at this path.
  [[nodiscard]] bool may_have_changed(const std::string& path) const;
  /// Gives all paths for which that is so.
  [[nodiscard]] std::set<std::string> possible_changes() const;

  Baseline baseline;
  const HostTree host;
  MergeBase base;
  Layer layer;

 private:
  const Packs& packs_;
  Manifest manifest_;
};

}  // namespace sandboxctl::workspace
