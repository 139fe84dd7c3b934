#pragma once

#include <sandboxctl/bridge.h>

#include "eval/job/job_folder.h"
#include "eval/job/slots.h"
#include "eval/trial/agent.h"

namespace sandboxctl::eval {

struct OfferedTask : CatalogTask {
  /// In place of that of the terms.
  std::optional<Policy> policy{};
  /// It is not the operator's, so it builds nothing and reads none of the operator's variables.
  bool is_uploaded = false;
};

struct ReadyTask {
  Task task;
  std::string digest;
  std::shared_ptr<Border> border;
};

/// Reads the tasks, and holds them to the terms. It reads no secret. Throws UsageError.
std::vector<ReadyTask> read_tasks(const std::vector<OfferedTask>& offered, const EvalTerms& terms,
                                  bool is_for_oracle = false);

/// Refuses by name what the engine cannot run.
void require_runnable(const Manager::Host& host, const std::vector<ReadyTask>& tasks, const EvalTerms& terms);

/// Runs the trials that the folder has no result of. Throws Cancelled once those under way are gone.
JobResult run_job(const std::shared_ptr<const Manager::Host>& host, const EvalOptions& options,
                  const std::vector<ReadyTask>& tasks, const Agent& agent, const JobFolder& folder,
                  Slots& slots);

/// Tells of one more trial that has ended.
std::string progress_line(const TrialResult& trial, std::size_t done, std::size_t total);

}  // namespace sandboxctl::eval
