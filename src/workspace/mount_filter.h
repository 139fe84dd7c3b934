#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/folder.h"
#include "tree/walker.h"
#include "workspace/ignore.h"
#include "workspace/start/index_file.h"
#include "workspace/tracked.h"

namespace sandboxctl::workspace {

/// Decides what the agent does not get of a mounted folder, and remembers it. Under `cow` that is the secrets
/// and what .sandboxignore names. A `copy` also leaves out what git ignores.
class MountFilter {
 public:
  MountFilter(const HostTree& host, const Tracked& tracked, const Indexes& indexes);

  bool keeps(const tree::Found& found);
  /// Gives a git config without its credentials, and nothing for any other file. It is a
  /// tree::Packer::Rewrite.
  std::optional<std::string> rewrite(const tree::Found& found);

  /// Tells whether the folder, or one above it, is hidden under both `cow` and `copy`.
  bool hides_folder(const std::string& path);
  /// Does the same for a file, whose folder is open as `folder`.
  bool hides_file(int folder, const std::string& path);

  /// Tells whether `folder` of an overlay may hold something to hide. Its parent must have been scanned.
  [[nodiscard]] bool needs_scan(const std::string& folder) const;
  void scan(int descriptor, const std::string& folder, const std::vector<FolderEntry>& entries);
  /// Gives the files and folders that the scans chose to hide.
  [[nodiscard]] const std::set<std::string>& hidden() const { return hidden_; }

  [[nodiscard]] const std::vector<std::string>& secrets() const { return secrets_; }
  /// Gives the paths that .sandboxignore excludes and git tracks. A folder ends in a slash.
  [[nodiscard]] const std::vector<std::string>& tracked_but_hidden() const { return tracked_ignored_; }

  /// Gives a line for each reason why anything was left out.
  [[nodiscard]] std::vector<std::string> report() const;

 private:
  [[nodiscard]] bool is_in_an_index(const std::string& path, bool is_folder) const;
  bool is_named_by_sandboxignore(const std::string& path, bool is_folder);
  [[nodiscard]] bool is_shown(const std::string& path, bool is_folder) const;
  bool is_secret(int folder, const std::string& path);
  std::vector<std::string>* reason_to_hide(int folder, const std::string& path, bool is_folder);
  std::vector<std::string>* reason_to_leave_out(const tree::Found& found);

  const HostTree& host_;
  const Tracked& tracked_;
  const Indexes& indexes_;
  /// The key is the folder that holds the file.
  std::map<std::string, IgnoreFile> sandboxignores_;
  IgnoreRules ignore_;
  IgnoreFile shown_;
  /// These are the .sandboxignore files above the mounted folder in its repository, nearest first. Each comes
  /// with the mounted folder's path relative to it.
  std::vector<std::pair<std::string, IgnoreFile>> outer_;
  /// While this is false, no scan has found a .sandboxignore.
  bool may_have_sandboxignore_ = !tracked_.is_overlay();
  std::set<std::string> hidden_;
  std::vector<std::string> secrets_, configs_, ignored_, tracked_ignored_, specials_;
};

}  // namespace sandboxctl::workspace
