#pragma once

#include <map>
#include <string>
#include <vector>

#include "workspace/git/scratch_repository.h"
#include "workspace/git/user_repository.h"

namespace sandboxctl::workspace {

struct MergedTree {
  std::string tree{};
  std::set<std::string> conflicts{};
};

/// Does a three-way merge of two trees. `git` has no config, so no merge driver runs.
MergedTree merge_trees(const ScratchRepository& git, const std::string& base, const std::string& ours,
                       const std::string& theirs);

struct CommitsToMerge {
  /// `ours` is the user's commit, and is empty on an unborn branch. `theirs` is the agent's commit.
  std::string ours{}, theirs{};
  /// The agent started with these commits, or they were merged before. The latest comes last.
  std::vector<std::string> settled{};
  /// Maps each submodule's path to the commit that it will be at.
  std::map<std::string, std::string> submodules{};
};

/// Gives the commit that has both sides' work: one of the two, a merge commit, or the last of the agent's
/// commits replayed, where a merge would bring back commits that the user has rewritten. Throws `conflict`.
std::string merge_commits(const ScratchRepository& git, const UserRepository& user,
                          const CommitsToMerge& commits);

/// Throws `conflict`, with the paths after `reason`.
[[noreturn]] void refuse_merge(const UserRepository& user, const std::string& reason,
                               const std::set<std::string>& paths, const std::string& hint);

}  // namespace sandboxctl::workspace
