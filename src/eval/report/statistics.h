#pragma once

#include <sandboxctl/jobs.h>

#include "wire/json.h"

namespace sandboxctl::eval {

/// Throws UsageError for a folder that is no job's, or that is named twice.
std::vector<JobResult> load_jobs(const std::vector<std::filesystem::path>& folders);

/// An entry has the trials of one agent with one model in one job.
struct AgentTrials {
  std::string label{};
  const JobResult* job = nullptr;
  std::vector<const TrialResult*> trials{};
};

/// The entries are in the order of Statistics::agents.
std::vector<AgentTrials> group_by_agent(const std::vector<JobResult>& jobs);

/// Gives 0 for a trial with no valid reward of that key.
double counted_reward(const TrialResult& trial, const std::string& key);

Statistics statistics_of(const std::vector<JobResult>& jobs, const std::string& reward);
wire::Json statistics_json(const Statistics& statistics);

}  // namespace sandboxctl::eval
