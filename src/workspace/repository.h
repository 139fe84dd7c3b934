#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/subprocess.h"

namespace sandboxctl::workspace {

/// Gives the environment in which the user's git runs.
std::vector<std::string> git_environment();

/// Accesses a repository through the user's own git, since only that git is sure to know its format.
class Repository {
 public:
  /// Gives the repository whose work tree holds `folder`, without running git.
  static std::optional<Repository> holding(const std::filesystem::path& folder);

  [[nodiscard]] const std::filesystem::path& top() const { return top_; }
  /// Gives the folder that `.git` leads to, be it a folder, a link or a worktree's or submodule's file.
  [[nodiscard]] std::filesystem::path git_folder() const;
  /// Gives the folder with the objects and refs, which worktrees share.
  [[nodiscard]] std::filesystem::path common_folder() const;

  /// Runs no hook and contacts no remote. A root caller's git runs as the repository's owner.
  [[nodiscard]] SubprocessEnd try_git(const std::vector<std::string>& arguments, Subprocess input = {}) const;
  /// Gives stdout, and throws if git fails.
  std::string git(const std::vector<std::string>& arguments, Subprocess input = {}) const;

 private:
  explicit Repository(std::filesystem::path top) : top_(std::move(top)) {}

  std::filesystem::path top_;
};

}  // namespace sandboxctl::workspace
