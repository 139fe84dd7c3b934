#pragma once

#include <sandboxctl/eval.h>

// Reads the folders that Manager::evaluate writes. See docs/reference/results.md for the methods.
namespace sandboxctl {

/// A mean of `count` values.
struct Estimate {
  double mean = 0;
  std::size_t count = 0;
  /// The 95% confidence interval, if the values give one.
  std::optional<double> low{}, high{};
};

/// The results of one agent with one model in one job.
struct AgentStatistics {
  /// It tells this entry from the others, as in `claude / sonnet`.
  std::string label{};
  std::string job{}, agent{}, model{};
  /// Those that are left out of all means failed through the infrastructure. Those pending have no result
  /// yet.
  std::size_t trials = 0, left_out = 0, pending = 0;
  /// Over the means of the tasks.
  Estimate reward{};
  /// Over the attempts at each task.
  std::map<std::string, Estimate> tasks{};
  /// The first is pass@1. It goes on for as many attempts as every task has.
  std::vector<double> pass_at{};
  /// The trials by TrialResult::error_type.
  std::map<std::string, std::size_t> errors{};
  TokenUsage usage{};
};

/// Compares two entries on the tasks that both have.
struct Comparison {
  std::string baseline{}, other{};
  /// The other's mean of each task, less the baseline's.
  Estimate difference{};
  /// Of a paired t-test, on two sides.
  std::optional<double> p_value{};
  /// The tasks on which the other is better, worse and level.
  std::size_t wins = 0, losses = 0, ties = 0;
  /// These are left out, since their files differ between the two jobs.
  std::size_t changed_tasks = 0;
};

struct Statistics {
  /// The key of the rewards that all figures are of.
  std::string reward{};
  std::vector<AgentStatistics> agents{};
  /// The first entry is the baseline for each of the others.
  std::vector<Comparison> comparisons{};
};

/// Gives the trials that are done. The job may be running. Throws UsageError.
JobResult load_job(const std::filesystem::path& folder);

/// An empty `reward` is the key `reward`, or else the first key of all.
Statistics job_statistics(const std::vector<std::filesystem::path>& jobs, const std::string& reward = {});

/// Writes one HTML page that needs no other file.
void write_report(const std::vector<std::filesystem::path>& jobs, const std::filesystem::path& file,
                  const std::string& reward = {});

/// Copies the shards of a job into a new folder, which is then as if one run had made it.
JobResult merge_jobs(const std::vector<std::filesystem::path>& shards, const std::filesystem::path& folder);

}  // namespace sandboxctl
