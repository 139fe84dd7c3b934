#pragma once

#include <optional>
#include <stdexcept>

#include "base/utc.h"
#include "eval/task/task.h"

// These types describe the outcome of a trial, by Harbor's rules.
namespace sandboxctl::eval {

/// All but the last five faults are Harbor's. `runtime` is any failure of the engine or of a container.
enum class Fault {
  runtime,
  start_timeout,
  healthcheck,
  agent_setup_timeout,  ///< Only jobs of format 1 have this one.
  agent_exit,
  agent_timeout,
  add_tests,
  download_verifier_logs,
  verifier_timeout,
  reward_missing,
  reward_empty,
  reward_unreadable,
  disk_limit,
  time_limit,
  model_unavailable,
  environment_broken,
  budget,
};

std::string_view to_string(Fault fault);
/// A candidate can make the upload of the tests fail, and the download of their logs, so those do not count.
bool is_of_infrastructure(Fault fault);
bool is_worth_retrying(Fault fault);
/// Says whether a trial lacks a reward through no fault of its candidate or its verifier.
bool is_infrastructure_failure(const TrialResult& trial);

struct Failure : std::runtime_error {
  Failure(Fault its_fault, const std::string& message) : std::runtime_error(message), fault(its_fault) {}

  Fault fault;
  std::runtime_error time{utc_now()};  // a string that can be copied without throwing
};

/// Gives the exception that is being handled as a Failure. Cancelled is rethrown.
Failure current_failure(Fault unless_known = Fault::runtime);

struct Span {
  std::string started{}, finished{};
};

/// Records the start and the end of its own lifetime in a span.
class Timed {
 public:
  explicit Timed(Span& span) : span_(span) { span_.started = utc_now(); }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() { span_.finished = utc_now(); }

 private:
  Span& span_;
};

struct StepOutcome {
  std::string name{};
  std::optional<Rewards> rewards{};
  /// Only the step's first failure is kept.
  std::optional<Failure> failure{};
  /// This is `shared`, `separate` or `snapshot`. It is empty if grading never began.
  std::string verifier{};
  Span solving{}, grading{};
  TokenUsage usage{};
};

struct TrialOutcome {
  Span whole{}, starting{}, installing{};
  Duration duration{};
  /// In a task without steps, this also holds the failure of the one implicit step.
  std::optional<Failure> failure{};
  std::vector<StepOutcome> steps{};
  std::optional<Rewards> rewards{};

  [[nodiscard]] bool has_valid_reward() const;
};

/// Gives nothing unless all of `text` is a finite number.
std::optional<double> parse_number(std::string_view text);

/// Writes atomically, so readers see the whole file or none of it, even after a kill.
void write_result_file(const fs::path& file, std::string_view content);

/// `is_json` tells reward.json from reward.txt. Throws Failure.
Rewards parse_rewards(std::string_view text, bool is_json);
/// Reads the rewards from the verifier's logs, once those are on the host. Throws Failure.
Rewards read_rewards(const fs::path& logs);

bool lets_next_step_run(const Step& step, const StepOutcome& outcome);
/// A key that is missing from one entry counts as zero for that entry.
Rewards mean_of(const std::vector<Rewards>& all);
std::optional<Rewards> rewards_of_steps(const Task& task, const std::vector<StepOutcome>& steps);

}  // namespace sandboxctl::eval
