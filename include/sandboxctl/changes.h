#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/copy.h>

// What the agent did to the `cow` and `copy` mounts, and the host does not have yet.
namespace sandboxctl {

enum class ChangeKind { added, modified, deleted };

std::string_view to_string(ChangeKind kind);

/// One file or link. As in git, a folder is no change of its own.
struct Change {
  /// Relative to Diff::root. The sandbox chose these bytes: see printable().
  std::string path{};
  ChangeKind kind = ChangeKind::modified;
  /// As git has them: 0100644, 0100755, 0120000 for a link, and 0 for nothing.
  std::uint32_t old_mode = 0, new_mode = 0;
  /// The user has changed it too, in a way that cannot be merged.
  bool conflict = false;

  // These need at least Detail::counts.
  bool binary = false;
  std::uint64_t added_lines = 0, removed_lines = 0;
  /// This change's part of the patch, from what the agent started with. Needs Detail::patch.
  std::string patch{};

  /// A renamed file is one added and one deleted change. Each names the other here, and the added one has
  /// the patch.
  std::string renamed_from{}, renamed_to{};
};

/// A file or folder that the agent wrote, and that ignore rules keep out of the changes.
struct IgnoredPath {
  /// As in Change. A folder's ends with a slash.
  std::string path{};
  std::uint64_t files = 0, bytes = 0;
  /// Only the agent's own .gitignore files name it.
  bool by_agent = false;
};

/// Such as `out/ (3 files, 2 MiB)`, and safe for a terminal.
std::string to_string(const IgnoredPath& ignored);

struct Diff {
  /// The mounted folder or, with several, the folder that holds them all.
  std::filesystem::path root{};
  /// Sorted by path.
  std::vector<Change> changes{};
  /// Selection::all makes changes of these.
  std::vector<IgnoredPath> ignored{};

  /// What `git apply` takes in `root`.
  [[nodiscard]] std::string patch() const;
};

/// Which changes a call is about.
struct Selection {
  /// Files and folders, as in Change::path. Empty is all.
  std::vector<std::string> paths{};
  /// Also what ignore rules name. Never what is in a `.git`.
  bool all = false;
  /// The most that the changed files together may hold.
  std::uint64_t max_size = default_max_size;
};

enum class Detail { names, counts, patch };

struct DiffOptions {
  Selection select{};
  Detail detail = Detail::patch;
  /// With a checkpoint's label, the changes count from that checkpoint, whatever has been applied.
  std::string since{};
};

struct ApplyOptions {
  Selection select{};
  /// Also writes conflicts, and changes to the files that the sandbox's spec was read from.
  bool force = false;
  /// Checks all, and writes nothing.
  bool dry_run = false;
  /// Reverses the last apply, also after the sandbox has been stopped.
  bool undo = false;
};

/// A branch, tag or detached HEAD of the agent's that is now in the user's repository.
struct FetchedRef {
  std::filesystem::path repository{};
  /// Such as `refs/sandboxctl/NAME/main`.
  std::string ref{};
  std::string commit{};
};

struct MergeOptions {
  /// The user's branch to land on. A new one is made at the current commit. Empty is the current branch.
  std::string branch{};
};

struct MergeResult {
  /// What was fetched on the way.
  std::vector<FetchedRef> fetched{};
  /// The user's branches that have moved, with their new commits.
  std::vector<FetchedRef> merged{};
  /// The files that were written, with Detail::names.
  Diff applied{};
};

/// Files in the state folder, until you remove them. There is none for what the agent did not do.
struct SavedWork {
  /// For `git apply` in `root`.
  std::filesystem::path patch{}, root{};
  /// For `git fetch`: one for each repository with new commits.
  std::vector<std::filesystem::path> bundles{};
};

struct StopOptions {
  /// Drops unapplied changes and unfetched commits. Without it they make the call throw `unsaved_work`.
  bool force = false;
};

}  // namespace sandboxctl
