#pragma once

#include "serve/records.h"
#include "serve/settings.h"

namespace sandboxctl::serve {

/// The SDK has turned any Dockerfile into these.
struct BuildStep {
  std::string type{};
  std::vector<std::string> arguments{};
  /// This is the uploaded archive of a COPY.
  fs::path archive{};
};

/// Throws UsageError.
void check_step(const BuildStep& step);

struct BuildPlan {
  Blueprint base{};
  std::vector<BuildStep> steps{};
  std::string start_command{}, ready_command{};
  /// The result gets this reference.
  std::string image{};
};

struct BuildProgress {
  /// Takes `base`, a step's number from 1, or `finalize`.
  std::function<void(const std::string&)> begin_step{};
  std::function<void(std::string_view)> log{};
};

/// Runs the steps in a sandbox, and takes a snapshot of it. This blocks.
Blueprint run_build(const Settings& settings, const BuildPlan& plan, const BuildProgress& progress,
                    const std::stop_token& stop);

}  // namespace sandboxctl::serve
