#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/changes.h>

#include "client/freeze.h"
#include "lifecycle/work/access.h"
#include "workspace/layer.h"
#include "workspace/overview.h"

namespace sandboxctl::lifecycle {

/// Sums up the work that exists only in the sandbox.
struct WorkSummary {
  /// The text reads like "3 unapplied changes and unfetched commits on main". It is empty if there is no
  /// work.
  std::string text{};
  std::uint64_t bytes = 0;
  bool has_commits = false, has_large_ignored_files = false;
};

/// Gives access to what the agent has done in a sandbox's `cow` and `copy` mounts. Each object serves one
/// call.
class WorkspaceSession {
 public:
  explicit WorkspaceSession(WorkAccess& access);
  WorkspaceSession(const WorkspaceSession&) = delete;
  WorkspaceSession& operator=(const WorkspaceSession&) = delete;
  ~WorkspaceSession();

  Diff diff(const DiffOptions& options);
  Diff apply(const ApplyOptions& options);
  std::vector<FetchedRef> fetch();
  MergeResult merge(const MergeOptions& options);
  Diff export_to(const std::filesystem::path& folder);
  SavedWork save();
  /// Ignored files count only if they do not fit the undo history.
  WorkSummary summarise();
  /// Puts the ignored files into the undo history, and reports them. Call it before removing a sandbox that
  /// has no work.
  void keep_ignored_files();
  /// Does the same for the unapplied work that the checkpoints hold.
  void keep_checkpoints();

 private:
  struct Mount;

  /// Reads the mounts' listings on first use.
  std::list<Mount>& mounts();
  /// Gives an overview of mounts whose changes have not been found yet.
  workspace::Overview select(const Selection& selection);
  Diff diff_since(const DiffOptions& options);
  /// Finds the selected changes at one instant.
  workspace::Overview find(const Selection& selection);
  [[nodiscard]] Diff describe(const workspace::Overview& overview, Detail detail) const;
  void require_as_shown(const workspace::Overview& overview);
  void require_folders();
  void write_changes();
  std::vector<FetchedRef> fetch_commits();
  std::optional<std::uint64_t> actions();
  void freeze();

  WorkAccess& access_;
  std::optional<workspace::Guest> guest_;
  std::optional<client::Freeze> freeze_;
  std::list<Mount> mounts_;
};

}  // namespace sandboxctl::lifecycle
