#pragma once

#include <sandboxctl/bridge.h>

#include "eval/trial/trial_policy.h"
#include "lifecycle/context.h"

// These functions refuse the tasks that cannot run, before any trial starts.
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

}  // namespace sandboxctl::eval
