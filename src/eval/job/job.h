#pragma once

#include "eval/agent/agent.h"
#include "eval/job/job_folder.h"
#include "eval/job/ready_tasks.h"
#include "eval/job/slots.h"

namespace sandboxctl::eval {

/// Throws if an agent lacks a model for a task, or if a budget cannot be held.
void require_models(const EvalOptions& options, const std::vector<ReadyTask>& tasks, const Agents& agents);
/// Checks each model with its server, and then installs what the agents need.
void prepare_agents(const EvalOptions& options, const std::vector<ReadyTask>& tasks, const Agents& agents);

/// Runs the trials that have no result in the folder yet. After a stop, it throws Cancelled once the running
/// trials are gone.
JobResult run_job(const std::shared_ptr<const Manager::Context>& context, const EvalOptions& options,
                  const std::vector<ReadyTask>& tasks, const Agents& agents, const JobFolder& folder,
                  Slots& slots);

/// Follows the trials of a job as they end.
class Progress {
 public:
  explicit Progress(std::size_t total) : total_(total) {}

  /// Counts a trial of an earlier run.
  void add_earlier(const TrialResult& trial);
  /// Counts a trial, and gives a line with its result, its agent's mean so far, and the time left.
  std::string add(const TrialResult& trial);
  [[nodiscard]] std::size_t done() const { return earlier_ + added_; }

 private:
  struct Sum {
    Rewards rewards;
    std::size_t trials = 0;
  };

  const Sum& count(const TrialResult& trial);

  std::size_t total_, earlier_ = 0, added_ = 0;
  Clock::time_point began_ = Clock::now();
  std::map<std::string, Sum> sums_;
};

}  // namespace sandboxctl::eval
