#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <sandboxctl/spec.h>

// Runs tasks in Harbor's format. See Manager::evaluate, and docs/reference/evaluations.md.
namespace sandboxctl {

using Rewards = std::map<std::string, double>;

/// What an agent has asked of the model.
struct TokenUsage {
  std::uint64_t requests = 0;
  /// The input includes the tokens that the server had cached.
  std::uint64_t input_tokens = 0, cached_tokens = 0, output_tokens = 0;
  /// In US dollars. It is known only if every model that answered has a price.
  std::optional<double> cost{};

  TokenUsage& operator+=(const TokenUsage& more);
};

/// In US dollars for a million tokens.
struct Price {
  double input = 0, output = 0;
  /// Each of these is `input` unless it is given.
  std::optional<double> cached_input{}, cache_write{};
};

struct StepResult {
  std::string name{};
  Rewards rewards{};
  /// These three are as in TrialResult.
  std::string error_type{}, error{}, verifier{};
};

/// One attempt at one task. Its text comes from the sandbox: see printable().
struct TrialResult {
  std::string task{};
  /// That of its folder, in the job's.
  std::string name{};
  /// Counts from 1.
  std::size_t attempt = 1;
  /// Empty if it was not graded, which is not the same as zero.
  Rewards rewards{};
  /// It was graded, and no error casts doubt on that. A candidate's own failure or timeout casts none.
  bool reward_valid = false;
  /// Harbor's name for the first error, such as `RewardFileNotFoundError`. Empty if there was none.
  std::string error_type{};
  std::string error{};
  /// Where it was graded: `shared`, `separate` or `snapshot`. Empty if it never was.
  std::string verifier{};
  std::size_t retries = 0;
  std::chrono::milliseconds duration{};
  /// Only for a task with steps.
  std::vector<StepResult> steps{};
  /// The agent's name, or `candidate`, `oracle` or `nop`. The model is the one that was asked for, if any.
  std::string agent{}, model{};
  TokenUsage usage{};
};

/// It is false for a trial that failed through the infrastructure, which a resume runs again.
bool counts_in_mean(const TrialResult& trial);

/// What Manager::check_tasks says of one task.
struct TaskCheck {
  std::string name{};
  /// Why it is refused, and what to do. Both are empty if it can run.
  std::string error{}, hint{};
};

enum class Execution { local, bridge };

struct JobResult {
  /// Holds Harbor's layout of results.
  std::filesystem::path folder{};
  Execution execution = Execution::local;
  /// By task, then by agent, model and attempt.
  std::vector<TrialResult> trials{};
  /// Over the trials for which counts_in_mean() holds. One with no valid reward counts as 0.
  Rewards mean{};
};

enum class VerifierMode {
  task,      ///< As each task says.
  separate,  ///< Always in a fresh container: from a snapshot, where the task names no artifacts.
};

/// Ceilings. A task that asks for less gets that.
struct Quotas {
  /// These three are for each container.
  std::optional<double> cpus{};
  std::optional<std::uint64_t> memory{};
  std::uint32_t pids = 4096;
  /// What the containers of a trial may write. It is measured about once a second.
  std::optional<std::uint64_t> disk{};
  /// For a whole trial.
  std::optional<std::chrono::milliseconds> time{};
  /// For each of the candidate's logs, the artifacts and the verifier's logs.
  std::uint64_t output = 1 * GiB;
};

/// What only whoever holds the engine may choose. For a bridge, its catalog says all this.
struct EvalTerms {
  VerifierMode verifier = VerifierMode::task;
  /// The most that a trial can reach. A task's network mode narrows it, and always leaves `inference.local`.
  /// With none, a task's `public` mode gets `network`.
  std::optional<Policy> policy{};
  /// All that `${NAME}` in a task can read, beside the policy's placeholders.
  Environment variables{};
  Quotas quotas{};
  /// The images that a task may name, in which `*` is any text. Empty approves all.
  std::vector<std::string> images{};
  PullPolicy pull = PullPolicy::missing;
  /// As in Spec.
  std::string runtime{};
  /// `public` or `open`, and what `public` lets through, as in Spec.
  std::string network = "public";
  std::vector<std::string> allow_hosts{};
  /// As in Spec.
  std::string registry{};
  /// By the name of a model, in which `*` is any text.
  std::map<std::string, Price> prices{};
  /// The Python and the dependencies of agents and candidates are installed in this image, and copied out.
  std::string runtime_image = "default";
};

using TrialHandler = std::function<void(const TrialResult&)>;

struct EvalOptions {
  /// Nothing else decides this, and neither falls back on the other.
  Execution execution = Execution::local;
  /// A task's folder, a folder of them, or a git repository as `URL[#REVISION[:FOLDER]]`. With a bridge,
  /// empty takes its catalog, and any other is uploaded.
  std::filesystem::path tasks{};
  /// Names of tasks, in which `*` is any text. An empty `only` takes all.
  std::vector<std::string> only{}, exclude{};

  /// A folder with a main.py, or with what `command` needs.
  std::filesystem::path candidate{};
  /// Runs each task's own solution.
  bool oracle = false;

  std::size_t attempts = 1;
  /// How often a trial runs again after an error that was neither the candidate's nor the verifier's.
  std::size_t retries = 0;
  /// Trials at once. A bridge decides this itself.
  std::size_t concurrency = 4;
  /// Scales the task's timeouts.
  double timeout_multiplier = 1;

  /// The job gets a folder in this one.
  std::filesystem::path jobs = "jobs";
  /// One that exists is resumed. Empty resumes an interrupted job of the same tasks, candidate and settings,
  /// and otherwise names a new one by the time.
  std::string job_name{};

  /// Only for local execution.
  EvalTerms terms{};
  /// Only for a bridge. With no token file, the token is $SANDBOXCTL_BRIDGE_TOKEN.
  BridgeLink bridge{"http://bridge.local"};

  /// Called on the caller's thread, as each trial ends.
  TrialHandler on_trial{};
  std::stop_token stop{};

  /// Each is a built-in agent, an agent's file, `nop` or `oracle`. It runs with each of `models`, unless it
  /// is written as `AGENT=MODEL`.
  std::vector<std::string> agents{}, models{};
  /// A line for bash that starts the candidate, in place of its main.py.
  std::string command{};
  /// The budget of each trial. An agent that has used it up is stopped, and graded.
  std::optional<std::uint64_t> max_tokens{};
  std::optional<double> max_cost{};

  /// Takes only this many of the tasks, in the order of their names.
  std::optional<std::size_t> limit{};
  /// `I/N` takes every Nth of those, from the Ith.
  std::string shard{};
};

/// Such as `0.5`, or `speed=1 style=0` where `reward` is not the only key.
std::string format_rewards(const Rewards& rewards);

/// Reads `INPUT,OUTPUT[,CACHED_INPUT[,CACHE_WRITE]]`.
Price parse_price(std::string_view text);
Execution parse_execution(std::string_view text);
VerifierMode parse_verifier_mode(std::string_view text);
std::string_view to_string(Execution execution);
std::string_view to_string(VerifierMode mode);

}  // namespace sandboxctl
