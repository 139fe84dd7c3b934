#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/host_tree.h"
#include "workspace/repository.h"

namespace sandboxctl::workspace {

/// Holds the patterns of one file in .gitignore syntax. We do not use libgit2, because it drops a `!pattern`
/// whose opposite is in another file, and a wrongly ignored file is silently lost work.
class IgnoreFile {
 public:
  /// Parses `text` exactly as git does.
  explicit IgnoreFile(std::string_view text = {});
  /// Parses one of our own ignore files. A line that would match nothing in git is corrected or refused.
  static IgnoreFile as_meant(std::string_view text, const std::filesystem::path& file);

  /// Gives true if the last matching pattern ignores `path`, false if it keeps it, and nothing if none
  /// matches. `path` is relative to the file's folder.
  [[nodiscard]] std::optional<bool> verdict(std::string_view path, bool is_folder) const;

 private:
  struct Pattern {
    std::vector<std::string> parts;
    bool ignores = true, folders_only = false, is_anchored = false;
  };

  std::vector<Pattern> patterns_;
};

/// Gives no patterns if `folder` has no .sandboxignore. Throws UsageError.
IgnoreFile read_sandboxignore(const HostTree& host, const std::string& folder);

/// Applies the host's ignore rules to a mounted folder: first each .sandboxignore, and then git's rules,
/// which never ignore a tracked file. The rule files are read when first needed.
class IgnoreRules {
 public:
  /// `gitignores` maps folders to texts that replace the host's .gitignore files there.
  explicit IgnoreRules(const HostTree& host, std::map<std::string, std::string> gitignores = {});

  bool ignores(const std::string& path, bool is_folder);
  /// Tells whether a .sandboxignore excludes the file.
  bool excludes(const std::string& path) { return state_of(path, false) == State::ignored_by_us; }
  /// Tells whether a .sandboxignore includes the path with `!`.
  bool insists_on(const std::string& path);

 private:
  enum class State { kept, ignored_by_git, ignored_by_us };
  struct Files {
    IgnoreFile ours, gits;
  };
  struct OuterFile {
    /// This is the mounted folder's path, relative to the folder that the file's patterns start from.
    std::string prefix;
    IgnoreFile file;
  };

  void read_outer_files();
  const Files& files_in(const std::string& folder);
  std::optional<bool> nearest_verdict(IgnoreFile Files::* kind, const std::string& path, bool is_folder);
  State state_of(const std::string& path, bool is_folder);
  bool is_tracked(const std::string& path);

  const HostTree& host_;
  std::map<std::string, std::string> gitignores_;
  std::optional<Repository> repository_;
  std::vector<OuterFile> outer_files_;
  std::map<std::string, Files> files_;
  std::map<std::string, State> folder_states_;
  std::optional<std::set<std::string>> tracked_;
};

}  // namespace sandboxctl::workspace
