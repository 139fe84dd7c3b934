#pragma once

#include <array>

#include "workspace/checkpoint/saved_mount.h"
#include "workspace/history.h"
#include "workspace/mount_changes.h"

namespace sandboxctl::workspace {

/// Finds the changes to one mount that checkpoints hold, and that were never applied. Checkpoints share most
/// of their files, so it reads each version only once.
class UnappliedVersions {
 public:
  /// `mount` and `packs` must outlive this object. Files that the sandbox now ignores do not count.
  UnappliedVersions(const MountChanges& mount, const Packs& packs, const std::vector<SavedTree>& all,
                    const IndexLookup& in_agents_index);

  /// Adds the content of the changes to `contents`.
  HistoryFolder keep(const SavedTree& tree, BlobStore& contents);

 private:
  std::optional<HistoryFile> keep_file(SavedMount& saved, const std::string& path, BlobStore& contents) const;

  const MountChanges& mount_;
  const Packs& packs_;
  IgnoredFiles ignored_;
  /// The keys are a path, its identity and its agreed version.
  std::map<std::array<std::string, 3>, std::optional<HistoryFile>> seen_;
};

}  // namespace sandboxctl::workspace
