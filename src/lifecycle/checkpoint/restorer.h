#pragma once

#include "lifecycle/checkpoint/store.h"
#include "lifecycle/start_request.h"
#include "workspace/checkpoint/restore.h"

namespace sandboxctl::lifecycle {

/// Gives a checkpoint's state to its own sandbox, or to any number of forks at once.
class Restorer {
 public:
  /// `source` is the folder of the checkpoint's sandbox, whose lock the caller holds.
  Restorer(Checkpoint its_checkpoint, const state::SandboxFolder& source);

  /// Lets a new container's VOLUMEs share the checkpoint's files, where the back end can do that.
  void share_volumes(const backend::Features& features);
  /// Does the same for the `copy` mounts of forks, and lets them share the start's git objects.
  void share_mounts(const backend::Features& features);
  /// Gives the request for a container with the checkpoint's root, and otherwise as `spec` says.
  [[nodiscard]] StartRequest start_request(const std::shared_ptr<const Manager::Context>& context,
                                           Spec spec) const;
  /// A container that was started from the checkpoint stands on these packs.
  [[nodiscard]] std::vector<std::string> packs_below() const;
  /// A fork's `copy` mounts stand on these.
  [[nodiscard]] const std::vector<std::string>& packs_below_copies() const { return packs_below_copies_; }
  /// Has the volumes of a new container start with the checkpoint's files or empty, and never with the
  /// image's.
  void describe_volumes(std::vector<workspace::Volume>& volumes) const;

  /// Call this before the container starts.
  void prepare(const state::Record& record, const state::SandboxFolder& folder) const;
  void restore_volumes(client::Client& client, const state::SandboxFolder& folder) const;
  void restore_mount(client::Client& client, const workspace::Tracked& mount,
                     const state::SandboxFolder& folder) const;
  void restore_mounts(client::Client& client, const state::Record& record,
                      const state::SandboxFolder& folder) const;
  /// Under a policy, `seed` gives the placeholders that take the place of those in the shells' state.
  void restore_sessions(client::Client& client, const std::string& seed = {}) const;

  const Checkpoint checkpoint;

 private:
  void share(const workspace::SavedTree& tree, std::vector<std::string>& needed_packs);
  [[nodiscard]] const workspace::LowerLayers* layers_of(const std::string& guest_path) const;

  workspace::Packs source_packs_;
  std::optional<GatewayPlan> gateway_;
  std::map<std::size_t, workspace::MountRestorer> mounts_;
  std::map<std::string, workspace::LowerLayers> volume_layers_;
  std::vector<std::string> packs_below_volumes_, packs_below_copies_;
};

}  // namespace sandboxctl::lifecycle
