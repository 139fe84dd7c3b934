#pragma once

#include <map>

#include <sandboxctl/checkpoint.h>

#include "lifecycle/context.h"
#include "wire/settings.h"
#include "workspace/checkpoint/packs.h"
#include "workspace/checkpoint/saved_tree.h"
#include "workspace/host_tree.h"

namespace sandboxctl::lifecycle {

/// A checkpoint holds a sandbox's root, mounts, volumes, settings and shell state, as they were at one
/// instant. Any number of sandboxes can start from it.
struct Checkpoint {
  CheckpointInfo info{};
  std::filesystem::path folder{};
  workspace::Time taken = 0;
  /// These packs stand for the root's image and those that it needs, with its own first. A checkpoint of the
  /// workspace has none.
  std::vector<std::string> roots{};
  /// The mounts are by their index in the spec.
  std::map<std::size_t, workspace::SavedTree> mounts{};
  /// These are the sandbox's volumes, and the git folders of overlays that the first release mounted.
  std::vector<workspace::SavedTree> volumes{}, git_folders{};
  /// These are all the packs that it needs.
  std::vector<std::string> packs{};
  state::Record record{};
  wire::Settings settings{};
  std::map<std::string, std::string> sessions{};

  /// Gives a checkpoint that has the mounts of this one, and all else of `rest`.
  [[nodiscard]] Checkpoint completed_by(Checkpoint rest) const;
};

/// A root is an empty pack that stands for an image, so that the last sandbox that needs it removes it.
std::string new_root();
std::string image_of_root(const std::string& pack);
bool is_root(std::string_view pack);

/// These are the checkpoints in one sandbox's folder. Only `list` and `find` may be called without its lock.
class CheckpointStore {
 public:
  static constexpr std::size_t max_checkpoints = 10'000;

  CheckpointStore(const Manager::Context& context, const state::SandboxFolder& folder)
      : packs(folder.path()), context_(context), path_(folder.checkpoints()) {}

  /// These two give the oldest first.
  [[nodiscard]] std::vector<std::string> labels() const;
  [[nodiscard]] std::vector<Checkpoint> list() const;
  /// An empty label is the latest that no rollback took. Throws not_found, which lists the labels.
  [[nodiscard]] Checkpoint find(const std::string& label) const;

  /// Gives the label for a new checkpoint, which is `prefix` and a number unless one is `wanted`.
  [[nodiscard]] std::string new_label(const std::string& wanted, const std::string& prefix = {}) const;
  /// Gives the empty folder in which the next checkpoint is made.
  [[nodiscard]] std::filesystem::path begin() const;
  /// Makes a checkpoint count, in one step. Gives it as it then lies.
  Checkpoint publish(Checkpoint checkpoint) const;
  void remove(const std::vector<std::string>& labels) const;

  /// Frees what neither a checkpoint nor the sandbox needs.
  void prune() const;
  /// Does that only if a checkpoint was begun and not published.
  void prune_unfinished() const;
  /// Call this once the sandbox's container is gone.
  void release_all() const;

  const workspace::Packs packs;

 private:
  [[nodiscard]] std::map<std::uint64_t, std::string> by_number() const;
  [[nodiscard]] std::filesystem::path folder_of(const std::string& label) const;
  void release(const std::set<std::string>& needed) const;

  const Manager::Context& context_;
  std::filesystem::path path_;
};

}  // namespace sandboxctl::lifecycle
