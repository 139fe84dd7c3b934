#pragma once

#include <optional>

#include "workspace/baseline.h"
#include "workspace/checkpoint/lower_layers.h"
#include "workspace/tracked.h"

// These bring a sandbox's tree to the state that a checkpoint has. Each can be run again after a kill.
namespace sandboxctl::workspace {

/// Writes only what differs from the tree's head, or from the `layers` that a new volume has started with.
void restore_volume(client::Client& client, const SavedTree& saved, const Packs& packs,
                    const LowerLayers* layers = nullptr);

/// Restores one mount in the checkpoint's own sandbox, or in any number of forks at once.
class MountRestorer {
 public:
  /// `source` and `packs` are of the checkpoint's sandbox. The checkpoint was taken at the time `taken`.
  MountRestorer(Tracked source, SavedTree saved, const Packs& packs, Time taken);

  /// Lets forks share the git objects that the mount started with.
  void share_snapshots(const Packs& packs);
  /// The restored mount reads these packs for as long as it exists.
  [[nodiscard]] std::vector<std::string> packs_below() const;
  /// Call this before the container starts. A `cow` mount must have no upper layer yet.
  void prepare(const Tracked& target) const;
  /// `volume_layers` are those that the volume of a `copy` mount has started with, if any.
  void finish(client::Client& client, const Tracked& target, const Packs& packs,
              const LowerLayers* volume_layers) const;

 private:
  void allow_for_later_applies(const Packs& packs, Time taken);

  Tracked source_;
  SavedTree saved_;
  Manifest manifest_;
  Baseline baseline_;
  std::optional<LowerLayers> layers_;
  std::optional<std::string> snapshots_pack_;
};

}  // namespace sandboxctl::workspace
