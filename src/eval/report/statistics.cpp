#include "eval/report/statistics.h"

#include <set>

#include <sandboxctl/json.h>

#include "base/text.h"
#include "eval/job/job_folder.h"
#include "eval/job/nullable.h"
#include "eval/report/estimates.h"

namespace sandboxctl {
namespace eval {
namespace {

std::string choose_reward(const std::vector<JobResult>& jobs, const std::string& wanted) {
  std::set<std::string> keys;
  for (const auto& job : jobs) {
    for (const auto& entry : job.mean) keys.insert(entry.first);
  }
  if (wanted.empty()) return keys.empty() || keys.contains("reward") ? "reward" : *keys.begin();
  if (keys.contains(wanted)) return wanted;
  fail(ErrorCode::invalid_argument, "no trial has the reward " + in_quotes(printable(wanted)),
       printable("they have: " + join({keys.begin(), keys.end()}, ", ").substr(0, KiB)));
}

// Attempts at one task are not independent of each other, so the tasks are the sample.
AgentStatistics statistics_of_agent(const AgentTrials& entry, const std::string& key) {
  const auto& first = *entry.trials.front();
  AgentStatistics made{entry.label, entry.job->folder.filename(), first.agent, first.model,
                       entry.trials.size()};
  const auto config = read_json_file(entry.job->folder / "config.json");
  wire::Fields fields{config, ErrorCode::io_error};
  const auto planned =
      fields.objects("tasks").size() * static_cast<std::size_t>(fields.integer("n_attempts"));
  made.pending = planned - std::min(planned, made.trials);
  // An entry that was graded by other keys alone has no figure for this one.
  const bool has_key =
      std::ranges::none_of(entry.trials, &TrialResult::reward_valid) ||
      std::ranges::any_of(entry.trials, [&](auto* trial) { return trial->rewards.contains(key); });
  std::map<std::string, std::vector<double>> rewards;
  for (const auto* trial : entry.trials) {
    made.usage += trial->usage;
    if (!trial->error_type.empty()) ++made.errors[trial->error_type];
    if (has_key && counts_in_mean(*trial)) rewards[trial->task].push_back(counted_reward(*trial, key));
    made.left_out += counts_in_mean(*trial) ? 0 : 1;
  }
  std::vector<double> means;
  for (const auto& [task, values] : rewards) {
    const auto passes = std::ranges::count_if(values, [](double value) { return value >= 1; });
    const auto chances = pass_at_each_k(values.size(), static_cast<std::size_t>(passes));
    made.pass_at.resize(means.empty() ? chances.size() : std::min(chances.size(), made.pass_at.size()));
    for (std::size_t at = 0; at < made.pass_at.size(); ++at) made.pass_at[at] += chances[at];
    means.push_back((made.tasks[task] = estimate_reward(values)).mean);
  }
  for (auto& sum : made.pass_at) sum /= static_cast<double>(means.size());
  made.reward = estimate_reward(means);
  return made;
}

// Format 1 has no digests of tasks.
std::set<std::string> changed_tasks(const JobResult& first, const JobResult& second) {
  const auto digests_of = [](const JobResult& job) {
    const auto plan = read_plan(job.folder);
    return wire::Fields{plan, ErrorCode::io_error}.text_map("tasks");
  };
  const auto others = digests_of(second);
  std::set<std::string> changed;
  for (const auto& [task, digest] : digests_of(first)) {
    if (others.contains(task) && others.at(task) != digest) changed.insert(task);
  }
  return changed;
}

Comparison compare(const AgentStatistics& baseline, const AgentStatistics& other,
                   const std::set<std::string>& changed) {
  Comparison made{baseline.label, other.label};
  std::vector<double> differences;
  for (const auto& [task, estimate] : other.tasks) {
    made.changed_tasks += changed.count(task);
    if (!baseline.tasks.contains(task) || changed.contains(task)) continue;
    const auto difference = differences.emplace_back(estimate.mean - baseline.tasks.at(task).mean);
    made.wins += difference > 0 ? 1 : 0;
    made.losses += difference < 0 ? 1 : 0;
  }
  made.ties = differences.size() - made.wins - made.losses;
  made.difference = estimate_mean(differences);
  made.p_value = p_value_of(differences);
  return made;
}

wire::Json estimate_json(const Estimate& estimate) {
  return {{"mean", estimate.count > 0 ? wire::Json(estimate.mean) : wire::Json()},
          {"count", estimate.count},
          {"low", or_null(estimate.low)},
          {"high", or_null(estimate.high)}};
}

// A job lists its agents in the order in which they were given.
std::vector<std::string> labels_in_order(const JobResult& job) {
  std::vector<std::string> labels;
  const auto config = read_json_file(job.folder / "config.json");
  for (auto& agent : wire::Fields{config, ErrorCode::io_error}.objects("agents"))
    labels.push_back(label_of(agent.text("name"), agent.text("model_name")));
  return labels;
}

}  // namespace

std::vector<JobResult> load_jobs(const std::vector<fs::path>& folders) {
  if (folders.empty())
    fail(ErrorCode::invalid_argument, "no job is named", "name its folder, such as jobs/NAME");
  std::vector<JobResult> jobs;
  for (const auto& folder : folders) {
    auto job = load_job(folder);
    if (std::ranges::count(jobs, job.folder, &JobResult::folder) > 0)
      fail(ErrorCode::invalid_argument, folder.string() + " is named twice", "name each job once");
    jobs.push_back(std::move(job));
  }
  return jobs;
}

std::vector<AgentTrials> group_by_agent(const std::vector<JobResult>& jobs) {
  std::vector<AgentTrials> entries;
  for (const auto& job : jobs) {
    const auto order = labels_in_order(job);
    std::map<std::pair<std::ptrdiff_t, std::string>, std::vector<const TrialResult*>> groups;
    for (const auto& trial : job.trials) {
      const auto label = label_of(trial.agent, trial.model);
      groups[{std::ranges::find(order, label) - order.begin(), label}].push_back(&trial);
    }
    const auto is_namesake = [&](const JobResult& other) {
      return other.folder.filename() == job.folder.filename();
    };
    const auto name = std::ranges::count_if(jobs, is_namesake) > 1 ? job.folder : job.folder.filename();
    for (auto& [key, trials] : groups)
      entries.push_back(
          {jobs.size() > 1 ? name.string() + ": " + key.second : key.second, &job, std::move(trials)});
  }
  return entries;
}

double counted_reward(const TrialResult& trial, const std::string& key) {
  return trial.reward_valid && trial.rewards.contains(key) ? trial.rewards.at(key) : 0;
}

Statistics statistics_of(const std::vector<JobResult>& jobs, const std::string& reward) {
  Statistics made{choose_reward(jobs, reward)};
  const auto entries = group_by_agent(jobs);
  for (const auto& entry : entries) {
    made.agents.push_back(statistics_of_agent(entry, made.reward));
    if (made.agents.size() > 1)
      made.comparisons.push_back(
          compare(made.agents.front(), made.agents.back(), changed_tasks(*entries.front().job, *entry.job)));
  }
  return made;
}

wire::Json statistics_json(const Statistics& statistics) {
  wire::Json json{
      {"reward", statistics.reward}, {"agents", wire::Json::array()}, {"comparisons", wire::Json::array()}};
  for (const auto& one : statistics.agents) {
    auto tasks = wire::Json::object();
    for (const auto& [name, estimate] : one.tasks) tasks[name] = estimate_json(estimate);
    json["agents"].push_back({{"label", one.label},
                              {"job", one.job},
                              {"agent", one.agent},
                              {"model", unless_empty(one.model)},
                              {"trials", one.trials},
                              {"left_out", one.left_out},
                              {"pending", one.pending},
                              {"reward", estimate_json(one.reward)},
                              {"tasks", tasks},
                              {"pass_at", one.pass_at},
                              {"errors", one.errors},
                              {"usage", usage_json(one.usage)}});
  }
  for (const auto& one : statistics.comparisons) {
    json["comparisons"].push_back({{"baseline", one.baseline},
                                   {"other", one.other},
                                   {"difference", estimate_json(one.difference)},
                                   {"p_value", or_null(one.p_value)},
                                   {"wins", one.wins},
                                   {"losses", one.losses},
                                   {"ties", one.ties},
                                   {"changed_tasks", one.changed_tasks}});
  }
  return json;
}

}  // namespace eval

Statistics job_statistics(const std::vector<std::filesystem::path>& jobs, const std::string& reward) {
  return eval::statistics_of(eval::load_jobs(jobs), reward);
}

std::string to_json(const Statistics& statistics) { return wire::dump(eval::statistics_json(statistics)); }

}  // namespace sandboxctl
