#pragma once

#include "eval/trial/stage.h"

namespace sandboxctl::eval {

/// The evidence of one step: all that a separate verifier gets of the candidate's work.
class Artifacts {
 public:
  /// `folder` is where they go on the host.
  Artifacts(const Venue& venue, const Step& step, fs::path folder);

  /// Runs the hooks and takes the files, those of `main` first, and writes the manifest. What fails is only
  /// logged. `halts_main` keeps the candidate from changing what its sidecars hold.
  void collect(Stage& stage, bool halts_main);
  /// Puts each at the path that it came from.
  void hand_to(Container& verifier) const;

 private:
  struct Taken {
    Artifact artifact;
    /// As in the manifest.
    std::string status{};
    bool is_folder = false;
  };

  void collect_from(Stage& stage, bool is_main);
  void take(Stage& stage, Taken& item);

  const Venue& venue_;
  const Step& step_;
  fs::path folder_;
  Allowance allowance_;
  std::vector<Taken> items_;
};

}  // namespace sandboxctl::eval
