#pragma once

#include <set>

#include "eval/job/job.h"

namespace sandboxctl::eval {

/// Callers may ask for no more than these limits.
struct CallerLimits {
  std::size_t attempts = 8, retries = 2;
  double timeout_multiplier = 2;
  /// This limits the trials in one job.
  std::size_t trials = 1000;
  /// This limits the trials that run at once, for all callers together.
  std::size_t concurrency = 4;
  /// These limit each caller's unfinished jobs and open shells.
  std::size_t queue = 16, shells = 2;
  std::uint64_t upload = 512 * MiB;
  /// These are the budget of each trial, also for a caller that asks for none.
  std::optional<std::uint64_t> tokens{};
  std::optional<double> cost{};
};

/// The catalog says which tasks the operator of a bridge offers, and on which terms.
struct Catalog {
  std::vector<OfferedTask> tasks{};
  /// Unless the operator gives a policy, a trial has no network access. A candidate is untrusted, so a
  /// separate verifier grades it.
  EvalTerms terms{.verifier = VerifierMode::separate,
                  .policy = Policy{},
                  .quotas = {.cpus = 2,
                             .memory = 4 * GiB,
                             .pids = 1024,
                             .disk = 10 * GiB,
                             .time = std::chrono::hours{2},
                             .output = 256 * MiB}};
  CallerLimits ceilings{};
  bool takes_uploaded_tasks = false;
  /// This maps the name of each agent that callers may run to its entry in EvalOptions::agents.
  std::map<std::string, std::string> agents{{"nop", "nop"}};
  /// There is one entry for each distinct policy of the tasks. A job makes its own, with new placeholders.
  std::set<std::shared_ptr<TrialPolicy>> policies{};
  /// The catalog was read from these files. They are added to Spec::source_files, which protects them.
  std::vector<fs::path> source_files{};
};

/// Pins each task by its digest, and checks it. Throws UsageError.
Catalog load_catalog(const fs::path& path);

/// Gives the tasks that `names` lists as `NAME` or `NAME@DIGEST`, each once. An empty list selects all.
/// Throws not_found or conflict.
std::vector<OfferedTask> pick_tasks(const std::vector<OfferedTask>& offered, const Words& names);

/// Throws `conflict` if the task's files are no longer those that were pinned.
void require_unchanged(const CatalogTask& task);

}  // namespace sandboxctl::eval
