#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <sandboxctl/changes.h>

#include "workspace/git/user_repository.h"

namespace sandboxctl::workspace {

/// Describes the fetched commits of one agent repository, which are to be merged into the user's.
struct Landing {
  UserRepository user;
  /// These are the mount's state folder, and the repository's path in the mount.
  std::filesystem::path state{};
  std::string path{};
  /// This is empty if the agent made the repository, or an earlier release made the mount.
  std::filesystem::path snapshot{};
  /// No commit may change these paths in the user's repository.
  std::vector<std::string> guarded{};
  /// These are the host's ids for the agent's HEAD now and at the start. Either may be empty.
  std::string head{}, start_head{};
};

/// Describes a repository in which the agent's HEAD has moved, with the user's commits before and after the
/// merge.
struct PlannedMerge {
  UserRepository user;
  std::string from{}, to{}, agents_head{};
};

/// Plans how the branches and indexes of a mount's repositories will move. It never touches a work tree.
class MergePlan {
 public:
  MergePlan() = default;
  /// Adds the new objects to each repository, or throws `conflict`. `landings` lists outer repositories
  /// first.
  MergePlan(std::vector<Landing> landings, std::string branch);

  [[nodiscard]] std::vector<PlannedMerge> merges() const;
  /// Carries out the plan, and gives the branches that it moved or made. After a kill, a new plan does the
  /// rest.
  std::vector<FetchedRef> commit();

 private:
  struct Step {
    Landing landing;
    /// These are HEAD's branch and commit. Each is empty if HEAD has none.
    std::string branch{}, from{};
    std::string to{}, index_records{};
    bool makes_branch = false;
  };

  void plan(Step& step) const;
  [[nodiscard]] std::map<std::string, std::string> submodules_of(const Step& outer) const;
  void switch_branch(Step& step) const;

  std::vector<Step> steps_;
  std::string branch_;
};

}  // namespace sandboxctl::workspace
