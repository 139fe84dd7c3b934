#pragma once

#include <memory>

#include "eval/trial/task_group.h"

namespace sandboxctl::eval {

/// An agent solves the tasks. It is either a candidate or the oracle, which runs each task's own solution.
/// Any number of trials may use it at once.
class Agent {
 public:
  /// Makes the oracle.
  Agent() = default;
  /// Copies the candidate's files as they are now, except the folders in `others`. It runs none of them.
  /// Throws UsageError.
  Agent(const fs::path& candidate, const std::vector<fs::path>& others, const fs::path& spool_folder);

  [[nodiscard]] bool is_oracle() const { return !files_; }
  [[nodiscard]] std::string name() const { return is_oracle() ? "oracle" : "candidate"; }
  /// The digest is empty for the oracle.
  [[nodiscard]] const std::string& digest() const { return digest_; }

  /// `install` and `solve` throw Failure.
  void install(const TrialContext& trial, group::ServiceContainer& container, const std::string& user) const;
  /// Throws Failure if the image cannot run a candidate, which is no fault of the candidate.
  void require_runtime(group::ServiceContainer& container, const std::string& user) const;
  void solve(const TrialContext& trial, group::ServiceContainer& container,
             const TaskEnvironment& environment, const Step& step) const;

 private:
  std::optional<Bundle> files_;
  std::string digest_;
  /// Each entry is a line of a requirements.txt.
  Words dependencies_;
};

/// Checks that the files are a candidate, and gives its dependencies. Throws UsageError.
Words check_candidate(const HostFiles& files);

}  // namespace sandboxctl::eval
