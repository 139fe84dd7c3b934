#pragma once

#include <string>
#include <vector>

#include "workspace/capture.h"
#include "workspace/layer.h"

namespace sandboxctl::workspace {

/// Holds a copy of one sandbox's tree on the host, so that it can be written to other sandboxes.
class TreeCopy {
 public:
  /// `entries` is a listing of `query.path`, and selects what is copied. Its opaque folders stay opaque.
  TreeCopy(client::Client& client, client::TreeQuery query, const std::vector<tree::Entry>& entries,
           const std::filesystem::path& spool_folder);

  void mirror_to(client::Client& client, const std::string& path) const;

 private:
  UniqueFd spool_;
};

/// Copies one mount of a sandbox into each of its forks.
class ForkFill {
 public:
  /// If the parent's mount is `rw`, the forks get it as a `copy`.
  ForkFill(client::Client& parent_client, const Tracked& parent, const std::filesystem::path& spool_folder,
           const LayerLister& list_with_marks);

  void finish(client::Client& client, const Tracked& fork) const;

 private:
  void read_parent(const Guest& guest);
  void remove_unmarked_deletions(client::Client& client, const Tracked& fork) const;

  Tracked parent_;
  Baseline baseline_;
  std::vector<tree::Entry> entries_;
  std::map<std::string, CapturedFile> moved_files_;
  std::optional<TreeCopy> copy_;
  /// This is set only for a parent of format 1, whose git folder is the user's own below the upper layer.
  std::optional<TreeCopy> git_folder_;
};

}  // namespace sandboxctl::workspace
