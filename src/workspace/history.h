#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/units.h>

#include "workspace/blob_store.h"
#include "workspace/edit.h"

// The undo history holds what an apply or an undo replaced, and the ignored files and checkpoints of a
// sandbox that was removed. It lies apart from the sandboxes' folders, and outlasts them.
namespace sandboxctl::workspace {

/// Entries past these limits are removed when an entry is added. The newest always stays, whatever its size.
inline constexpr std::chrono::days history_age_limit{7};
inline constexpr std::uint64_t history_size_limit = 4 * GiB;

enum class HistoryKind {
  applied,      ///< The entry keeps the user's versions.
  undone,       ///< The entry keeps the versions that an undo took off the host.
  ignored,      ///< The entry keeps the agent's ignored files.
  checkpoints,  ///< The entry keeps the unapplied changes of each checkpoint.
};

struct HistoryFile {
  std::string path{};
  /// These are the version that the history keeps, and the version that the host had afterwards.
  Version kept{}, replacement{};
  /// The agent's edit started from this version.
  Version base{};
  bool is_guarded = false;
};

struct HistoryFolder {
  std::filesystem::path root{};
  /// This is the mount's index in its sandbox's spec.
  std::size_t mount = 0;
  std::vector<HistoryFile> files{};
};

/// Identifies the sandbox that an entry belongs to.
struct HistoryOwner {
  std::string name{}, instance{};

  /// Gives the name that still identifies this sandbox after a later one has taken its name.
  [[nodiscard]] std::string name_with_suffix() const {
    return name.substr(0, 56) + "-" + instance.substr(0, 6);
  }
};

struct HistoryEntry {
  std::filesystem::path path{};
  HistoryOwner owner{};
  HistoryKind kind = HistoryKind::applied;
  std::vector<HistoryFolder> folders{};

  [[nodiscard]] std::filesystem::path contents() const { return path / "contents"; }
  /// Records that the kept versions are on the host again, so that History::find skips the entry.
  void mark_restored() const;
};

struct MountEdits {
  std::size_t mount = 0;
  const Changes* changes = nullptr;
};

/// Adds to `contents` what an entry of this kind keeps of an edit.
HistoryFile keep_versions(BlobStore& contents, HistoryKind kind, const Changes& changes, const Edit& edit);

class History {
 public:
  explicit History(const std::filesystem::path& state_folder) : path_(state_folder / "undo") {}

  /// Saves what these edits are about to replace or, for `ignored`, what they would write. The entry is on
  /// the disk when this returns.
  HistoryEntry record(const HistoryOwner& owner, HistoryKind kind,
                      const std::vector<MountEdits>& mounts) const;
  /// Saves what `keep` gives for each label, and gives the labels that have any file.
  [[nodiscard]] std::vector<std::string> record_checkpoints(
      const HistoryOwner& owner, const std::vector<std::string>& labels,
      const std::function<std::vector<HistoryFolder>(const std::string& label, BlobStore&)>& keep) const;
  /// Gives the sandbox of this name that has the latest entry, of that kind if one is given. An earlier
  /// sandbox can be named by its name_with_suffix().
  [[nodiscard]] std::optional<HistoryOwner> owner_named(const std::string& name,
                                                        std::optional<HistoryKind> kind = {}) const;
  [[nodiscard]] bool knows(const std::string& name) const { return owner_named(name).has_value(); }
  /// Gives a sandbox's latest entry of this kind that has not been restored.
  [[nodiscard]] std::optional<HistoryEntry> find(const std::string& instance, HistoryKind kind) const;
  /// Gives the entry with the folders of one checkpoint. Throws not_found, which lists the labels.
  [[nodiscard]] HistoryEntry find_checkpoint(const HistoryOwner& owner, const std::string& label) const;
  /// Removes the entries that are past the limits.
  void prune() const;

 private:
  /// `fill` gives false if the entry is not wanted after all.
  HistoryEntry add(const HistoryOwner& owner, HistoryKind kind,
                   const std::function<bool(HistoryEntry&, BlobStore&)>& fill) const;
  /// Gives the newest entry first.
  [[nodiscard]] std::vector<HistoryEntry> list() const;

  std::filesystem::path path_;
};

}  // namespace sandboxctl::workspace
