#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <sandboxctl/spec.h>

#include "base/fd.h"
#include "workspace/start/git_settings.h"

namespace sandboxctl::workspace {

/// Locates the git folders of one of the user's work trees. An agent in an earlier `rw` sandbox may have
/// redirected them to get another repository. So a path is followed only to a folder that the caller owns and
/// that points back to the work tree.
struct GitSource {
  /// Throws FileError or UsageError, with the reason, if the git folder is broken or must not be followed.
  static GitSource open(const std::filesystem::path& top, const Mount& mount);

  std::filesystem::path top;
  /// This folder has the HEAD and the index.
  std::filesystem::path own;
  /// This folder has the objects and the refs. It differs from `own` in a linked worktree.
  std::filesystem::path common;
  UniqueFd own_folder, common_folder;
  GitSettings settings;
  /// The repository borrows objects from these folders. Nothing points back from them, so only the objects
  /// that its own refs and index reach may be taken.
  std::vector<std::filesystem::path> alternates{};

  /// Tells whether the setting is in the repository's own config file, rather than an included or linked
  /// file.
  [[nodiscard]] bool holds(const GitSettings::Setting& setting) const;
  /// Gives the value of `key` if holds() accepts its setting, and otherwise an empty string.
  [[nodiscard]] std::string own_value(std::string_view key) const;
  [[nodiscard]] bool is_partial_clone() const;
};

}  // namespace sandboxctl::workspace
