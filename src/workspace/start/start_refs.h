#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "workspace/start/git_source.h"

namespace sandboxctl::workspace {

/// Holds a repository's refs in git's `files` storage format, which every version of git reads.
struct StartRefs {
  /// Leaves out the refs that `fetch` made for other sandboxes. Throws if HEAD is damaged.
  static StartRefs read(const GitSource& source);

  /// Maps each ref's name, and HEAD, to an object id or to `ref: NAME`.
  std::map<std::string, std::string> values;
  /// These are the reflogs of HEAD and of the stash, by name.
  std::map<std::string, std::string> logs;

  /// Gives an empty string on an unborn branch.
  [[nodiscard]] std::string head_commit() const;
  /// Gives refs with only HEAD's branch, at `commit`, or unborn if that is empty.
  [[nodiscard]] StartRefs only_head_at(const std::string& commit) const;
  void write(const std::filesystem::path& snapshot) const;
};

}  // namespace sandboxctl::workspace
