#pragma once

#include <sandboxctl/bridge.h>

#include "eval/job/job_folder.h"
#include "eval/job/slots.h"
#include "eval/trial/agent.h"

namespace sandboxctl::eval {

struct OfferedTask : CatalogTask {
  /// This replaces EvalTerms::policy for the task.
  std::optional<Policy> policy{};
  /// An uploaded task is not the operator's, so it may build no image and read none of the operator's
  /// variables.
  bool is_uploaded = false;
};

struct ReadyTask {
  Task task;
  std::string digest;
  std::shared_ptr<TrialPolicy> policy;
};

/// Reads the tasks, and checks them against the terms. It reads no secret. Throws UsageError.
std::vector<ReadyTask> read_tasks(const std::vector<OfferedTask>& offered, const EvalTerms& terms,
                                  bool is_for_oracle = false);

/// Throws if the back end cannot run a task, and names what is unsupported.
void require_runnable(const Manager::Context& context, const std::vector<ReadyTask>& tasks,
                      const EvalTerms& terms);

/// Runs the trials that have no result in the folder yet. After a stop, it throws Cancelled once the running
/// trials are gone.
JobResult run_job(const std::shared_ptr<const Manager::Context>& context, const EvalOptions& options,
                  const std::vector<ReadyTask>& tasks, const Agent& agent, const JobFolder& folder,
                  Slots& slots);

/// Gives the progress message for a trial that has ended.
std::string progress_line(const TrialResult& trial, std::size_t done, std::size_t total);

}  // namespace sandboxctl::eval
