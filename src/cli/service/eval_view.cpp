#include "service/eval_view.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "console.h"

namespace sandboxctl::cli {
namespace {

using Table = std::vector<std::vector<std::string>>;

// A terminal's history holds no more. The job's folder and --json have all.
constexpr std::size_t max_listed_trials = 1000;

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::string with_decimals(std::optional<double> number, int decimals = 3) {
  std::ostringstream text;
  if (number) text << std::fixed << std::setprecision(decimals) << *number;
  return or_dash(text.str());
}

std::string mean_in(const Estimate& estimate) {
  return estimate.count > 0 ? with_decimals(estimate.mean) : "-";
}

std::string interval_in(const Estimate& estimate) {
  return estimate.low ? with_decimals(estimate.low) + " to " + with_decimals(estimate.high) : "-";
}

void print_section(const Table& table) {
  if (table.size() == 1) return;
  Console::print_table(table);
  Console::print_line("");
}

Table table_of_agents(const Statistics& statistics) {
  std::size_t attempts = statistics.agents.empty() ? 0 : SIZE_MAX;
  for (const auto& one : statistics.agents) attempts = std::min(attempts, one.pass_at.size());
  std::vector<std::size_t> draws;
  for (std::size_t count = 1; count < 2 * attempts; count *= 2) draws.push_back(std::min(count, attempts));
  Table table{{"AGENT", "TASKS", "MEAN", "95% INTERVAL"}};
  for (const auto count : draws) table[0].push_back("PASS@" + std::to_string(count));
  table[0].insert(table[0].end(), {"TOKENS IN", "OUT", "COST"});
  for (const auto& one : statistics.agents) {
    auto& row = table.emplace_back(Table::value_type{one.label, std::to_string(one.reward.count),
                                                     mean_in(one.reward), interval_in(one.reward)});
    for (const auto count : draws) row.push_back(with_decimals(one.pass_at[count - 1]));
    row.insert(row.end(), {std::to_string(one.usage.input_tokens), std::to_string(one.usage.output_tokens),
                           one.usage.cost ? "$" + with_decimals(one.usage.cost, 4) : "-"});
  }
  return table;
}

void print_omissions(const Statistics& statistics) {
  const auto tell = [](const std::string& label, std::size_t count, const std::string& what) {
    if (count > 0) Console::print_line(printable(label + ": " + what + ": " + std::to_string(count)));
  };
  for (const auto& one : statistics.agents) {
    tell(one.label, one.pending, "trials with no result yet");
    tell(one.label, one.left_out, "trials left out, which failed through the infrastructure");
  }
  for (const auto& one : statistics.comparisons)
    tell(one.other, one.changed_tasks, "tasks not compared, whose files differ between the jobs");
}

}  // namespace

void print_statistics(const Statistics& statistics, bool has_tasks) {
  Table tasks{{"TASK", "AGENT", "ATTEMPTS", "MEAN", "95% INTERVAL"}};
  Table errors{{"ERROR", "AGENT", "TRIALS"}};
  Table comparisons{
      {"PAIRED BY TASK", "AGAINST", "DIFFERENCE", "95% INTERVAL", "P", "BETTER", "WORSE", "LEVEL"}};
  for (const auto& one : statistics.agents) {
    for (const auto& [task, estimate] : one.tasks)
      tasks.push_back(
          {task, one.label, std::to_string(estimate.count), mean_in(estimate), interval_in(estimate)});
    for (const auto& [kind, count] : one.errors) errors.push_back({kind, one.label, std::to_string(count)});
  }
  for (const auto& one : statistics.comparisons) {
    comparisons.push_back({one.other, one.baseline, mean_in(one.difference), interval_in(one.difference),
                           with_decimals(one.p_value, 4), std::to_string(one.wins),
                           std::to_string(one.losses), std::to_string(one.ties)});
  }
  if (statistics.agents.empty()) Console::print_line("No trial has ended yet.");
  if (statistics.reward != "reward")
    Console::print_line(printable("By the reward '" + statistics.reward + "':"));
  if (has_tasks) print_section(tasks);
  for (const auto& table : {errors, table_of_agents(statistics), comparisons}) print_section(table);
  print_omissions(statistics);
}

void print_job(const JobResult& job) {
  const auto statistics = job_statistics({job.folder});
  const bool has_several = statistics.agents.size() > 1;
  Table rows{{"TRIAL", "REWARD", "VERIFIER", "SECONDS", "ERROR"}};
  if (has_several) rows[0].insert(rows[0].begin() + 1, {"AGENT", "MODEL"});
  for (const auto& trial : job.trials) {
    const auto why = trial.error.substr(0, std::min<std::size_t>(trial.error.find('\n'), 160));
    const auto rewards = format_rewards(trial.rewards);
    auto& row = rows.emplace_back(Table::value_type{
        trial.name, or_dash(rewards.empty() || trial.reward_valid ? rewards : rewards + " (not valid)"),
        or_dash(trial.verifier),
        std::to_string(std::chrono::round<std::chrono::seconds>(trial.duration).count()),
        trial.error_type.empty() ? "-" : trial.error_type + ": " + why});
    if (has_several) row.insert(row.begin() + 1, {trial.agent, or_dash(trial.model)});
  }
  if (job.trials.size() <= max_listed_trials) print_section(rows);
  if (job.trials.size() > 1 ||
      std::ranges::any_of(job.trials, [](auto& one) { return one.usage.requests > 0; }))
    print_statistics(statistics, false);
  // A mean over several agents says nothing.
  Console::print_line(
      printable((has_several ? "counted " : "mean " + or_dash(format_rewards(job.mean)) + ", over ") +
                std::to_string(std::ranges::count_if(job.trials, counts_in_mean)) + " of " +
                std::to_string(job.trials.size()) + " trials; results are in " + job.folder.string()));
  if (!std::ranges::all_of(job.trials, counts_in_mean))
    Console::print_line(
        "The trials that are left out failed through the infrastructure. The same command runs them again.");
}

void print_checks(const std::vector<TaskCheck>& checks) {
  std::size_t runnable = 0;
  for (const auto& check : checks) {
    runnable += check.error.empty() ? 1 : 0;
    Console::print_line(printable(check.error.empty() ? "ok       " + check.name
                                                      : "refused  " + check.name + "\n  " + check.error +
                                                            "\n  hint: " + check.hint));
  }
  Console::print_line("\n" + std::to_string(runnable) + " of " + std::to_string(checks.size()) +
                      " tasks can run");
}

}  // namespace sandboxctl::cli
