#include "eval/trial/outcome.h"

#include <fcntl.h>

#include <cmath>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/names.h"
#include "base/text.h"
#include "eval/limits.h"
#include "wire/json.h"

namespace sandboxctl::eval {
namespace {

constexpr auto fault_names = names<Fault>(
    "RuntimeError", "EnvironmentStartTimeoutError", "HealthcheckError", "AgentSetupTimeoutError",
    "NonZeroAgentExitCodeError", "AgentTimeoutError", "AddTestsDirError", "DownloadVerifierDirError",
    "VerifierTimeoutError", "RewardFileNotFoundError", "RewardFileEmptyError", "VerifierOutputParseError",
    "DiskLimitExceededError", "TimeLimitExceededError", "ModelUnavailableError", "EnvironmentBrokenError",
    "BudgetExceededError");

bool leaves_reward_valid(const std::optional<Failure>& failure) {
  return !failure || failure->fault == Fault::agent_exit || failure->fault == Fault::agent_timeout ||
         failure->fault == Fault::budget;
}

}  // namespace

std::string_view to_string(Fault fault) { return fault_names.of(fault); }

bool is_of_infrastructure(Fault fault) {
  return fault <= Fault::agent_setup_timeout || fault == Fault::model_unavailable;
}

bool is_worth_retrying(Fault fault) {
  return is_of_infrastructure(fault) || fault == Fault::add_tests || fault == Fault::download_verifier_logs;
}

bool is_infrastructure_failure(const TrialResult& trial) {
  const auto fault = fault_names.find(trial.error_type);
  return !trial.reward_valid && fault && is_of_infrastructure(*fault);
}

Failure current_failure(Fault unless_known) {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    return {unless_known, error.what()};
  }
}

// A candidate's own failure must not hide that of the verifier, or breaking it would drop a step from the
// mean.
bool TrialOutcome::has_valid_reward() const {
  const auto is_sound = [](const StepOutcome& step) {
    return leaves_reward_valid(step.failure) && (step.rewards || step.verifier.empty());
  };
  return rewards && !rewards->empty() && leaves_reward_valid(failure) && std::ranges::all_of(steps, is_sound);
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() && std::isfinite(value) ? std::optional{value}
                                                                           : std::nullopt;
}

void write_result_file(const fs::path& file, std::string_view content) {
  const auto folder = open_file(file.parent_path(), O_PATH | O_DIRECTORY);
  AtomicFile atomic_file{folder.get(), file.filename(), file.native(), 0644};
  atomic_file.write(content);
  atomic_file.publish();
}

Rewards parse_rewards(std::string_view text, bool is_json) {
  const std::string file = is_json ? "reward.json" : "reward.txt";
  if (text.empty()) throw Failure{Fault::reward_empty, file + " is empty"};
  const auto unreadable = [&] {
    return Failure{
        Fault::reward_unreadable,
        file + (is_json ? " is not a flat object of finite numbers: " : " is not one finite number: ") +
            printable(trim(text.substr(0, 100)))};
  };
  if (text.size() > limits::reward_bytes) throw unreadable();
  if (!is_json) {
    if (const auto reward = parse_number(trim(text))) return {{"reward", *reward}};
    throw unreadable();
  }
  try {
    const auto json = wire::parse_json(text, ErrorCode::invalid_argument);
    wire::Fields fields{json, ErrorCode::invalid_argument};
    Rewards rewards;
    for (const auto& item : json.items()) {
      fields.require(item.key());
      rewards[item.key()] = item.value().is_boolean() ? static_cast<double>(fields.flag(item.key()))
                                                      : fields.number(item.key());
    }
    if (rewards.empty()) throw Failure{Fault::reward_empty, file + " holds no reward"};
    return rewards;
  } catch (const Error&) {
    throw unreadable();
  }
}

Rewards read_rewards(const fs::path& logs) {
  for (const auto* name : {"reward.json", "reward.txt"}) {
    std::error_code missing;
    if (!is_regular_file(logs / name, missing)) continue;
    return parse_rewards(read_from_start(open_file(logs / name, O_RDONLY).get(), limits::reward_bytes + 1),
                         contains(name, "json"));
  }
  throw Failure{
      Fault::reward_missing,
      "the verifier wrote neither reward.json nor reward.txt in /logs/verifier; see its test-stdout.txt"};
}

bool lets_next_step_run(const Step& step, const StepOutcome& outcome) {
  if (!outcome.rewards) return false;
  const auto& rewards = *outcome.rewards;
  return std::ranges::all_of(step.min_reward, [&](const auto& least) {
    return rewards.contains(least.first) && rewards.at(least.first) >= least.second;
  });
}

Rewards mean_of(const std::vector<Rewards>& all) {
  std::map<std::string, long double> sums;
  for (const auto& rewards : all) {
    for (const auto& [key, value] : rewards) sums[key] += value;
  }
  Rewards mean;
  for (const auto& [key, sum] : sums) mean[key] = static_cast<double>(sum / all.size());
  return mean;
}

std::optional<Rewards> rewards_of_steps(const Task& task, const std::vector<StepOutcome>& steps) {
  if (steps.empty()) return std::nullopt;
  if (task.takes_final_reward || !task.has_steps()) return steps.back().rewards;
  std::vector<Rewards> graded;
  for (const auto& step : steps) {
    if (step.rewards) graded.push_back(*step.rewards);
  }
  auto mean = mean_of(graded);
  return mean.empty() ? std::nullopt : std::optional{std::move(mean)};
}

}  // namespace sandboxctl::eval
