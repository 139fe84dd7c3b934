#pragma once

#include "eval/trial/outcome.h"
#include "wire/json.h"

// These functions convert results to and from JSON, in our own format and in Harbor's.
namespace sandboxctl::eval {

wire::Json trials_json(const std::vector<TrialResult>& trials);
wire::Json trial_json(const TrialResult& trial);
wire::Json usage_json(const TokenUsage& usage);
TrialResult read_trial(wire::Fields fields);
/// Gives JobResult::mean, which leaves out infrastructure failures and counts any other invalid reward as
/// zero.
Rewards headline_mean(const std::vector<TrialResult>& trials);

/// Adds the outcome to `trial`, which already has its names and counts.
TrialResult summarise(TrialResult trial, const TrialOutcome& outcome);

struct JobFacts {
  std::string id{}, started{};
  fs::path folder{};
  double timeout_multiplier = 1;
  std::size_t total = 0;
};

struct AgentFacts {
  std::string name{}, version{}, model{};
};

/// Gives text such as `claude / sonnet`.
std::string label_of(const std::string& agent, const std::string& model);

std::string random_uuid();
wire::Json harbor_trial_config(const JobFacts& job, const AgentFacts& agent, const Task& task,
                               const std::string& trial_name);
wire::Json harbor_trial_result(const JobFacts& job, const AgentFacts& agent, const Task& task,
                               const std::string& task_digest, const std::string& trial_name,
                               const TrialOutcome& outcome);
wire::Json harbor_job_config(const JobFacts& job, const EvalOptions& options,
                             const std::vector<fs::path>& tasks, const std::vector<AgentFacts>& agents);
wire::Json harbor_job_result(const JobFacts& job, const std::vector<TrialResult>& trials);

}  // namespace sandboxctl::eval
