#pragma once

#include <memory>

#include "eval/trial/stage.h"

namespace sandboxctl::eval {

/// What is to solve the tasks: a candidate, or each task's own solution. Any number of trials may use one at
/// once.
class Agent {
 public:
  /// The oracle.
  Agent() = default;
  /// Takes the candidate's files as they are now, and none of `others`. Nothing of it runs. Throws
  /// UsageError.
  Agent(const fs::path& candidate, const std::vector<fs::path>& others, const fs::path& spool_folder);

  [[nodiscard]] bool is_oracle() const { return !files_; }
  [[nodiscard]] std::string name() const { return is_oracle() ? "oracle" : "candidate"; }
  /// Empty for the oracle.
  [[nodiscard]] const std::string& digest() const { return digest_; }

  /// These two throw Failure.
  void install(const Venue& venue, Container& container, const std::string& user) const;
  void solve(const Venue& venue, Container& container, const Setting& setting, const Step& step) const;

 private:
  std::optional<Bundle> files_;
  std::string digest_;
  /// As lines of a requirements.txt.
  Words dependencies_;
};

/// Checks that the files are a candidate, and gives its dependencies. Throws UsageError.
Words check_candidate(const HostFiles& files);

}  // namespace sandboxctl::eval
