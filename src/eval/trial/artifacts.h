#pragma once

#include "eval/trial/task_group.h"

namespace sandboxctl::eval {

/// These are the files collected after one step. A separate verifier gets nothing else of the candidate's
/// work.
class Artifacts {
 public:
  /// The artifacts are stored in `folder` on the host.
  Artifacts(const TrialContext& trial, const Step& step, fs::path folder);

  /// Runs the hooks and downloads the files, for `main` first, and writes the manifest. A failure is only
  /// logged. `stops_main` keeps the candidate from changing what its sidecars hold.
  void collect(TaskGroup& group, bool stops_main);
  /// Copies each artifact into the verifier, at the path that it came from.
  void copy_to(group::ServiceContainer& verifier) const;

 private:
  struct Taken {
    Artifact artifact;
    /// The status is `ok`, `failed` or `skipped`, and goes into the manifest.
    std::string status{};
    bool is_folder = false;
  };

  void collect_from(TaskGroup& group, bool is_main);
  void take(TaskGroup& group, Taken& item);

  const TrialContext& trial_;
  const Step& step_;
  fs::path folder_;
  Allowance allowance_;
  std::vector<Taken> items_;
};

}  // namespace sandboxctl::eval
