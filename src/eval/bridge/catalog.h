#pragma once

#include <set>

#include "eval/job/job.h"

namespace sandboxctl::eval {

/// The most that callers may ask for.
struct Ceilings {
  std::size_t attempts = 8, retries = 2;
  double timeout_multiplier = 2;
  /// In one job.
  std::size_t trials = 1000;
  /// Trials at once, of all callers together.
  std::size_t concurrency = 4;
  /// These two are for each caller: jobs that have not ended, and shells.
  std::size_t queue = 16, shells = 2;
  std::uint64_t upload = 512 * MiB;
};

/// What the operator of a bridge offers, and on which terms.
struct Catalog {
  std::vector<OfferedTask> tasks{};
  /// With no policy of the operator's, a trial reaches nothing.
  EvalTerms terms{.policy = Policy{},
                  .quotas = {.cpus = 2,
                             .memory = 4 * GiB,
                             .pids = 1024,
                             .disk = 10 * GiB,
                             .time = std::chrono::hours{2},
                             .output = 256 * MiB}};
  Ceilings ceilings{};
  bool takes_uploaded_tasks = false;
  /// One for each policy that its tasks have. A job makes its own, with placeholders of its own.
  std::set<std::shared_ptr<Border>> borders{};
  /// As Spec::source_files.
  std::vector<fs::path> source_files{};
};

/// Pins each task by its digest, and checks it. Throws UsageError.
Catalog load_catalog(const fs::path& path);

/// Gives those that `names` has, as `NAME` or `NAME@DIGEST`, each once. Empty is all. Throws not_found or
/// conflict.
std::vector<OfferedTask> pick_tasks(const std::vector<OfferedTask>& offered, const Words& names);

/// Throws `conflict` if the task's files are no longer those that were pinned.
void require_unchanged(const CatalogTask& task);

}  // namespace sandboxctl::eval
