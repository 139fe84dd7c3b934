#include <algorithm>
#include <charconv>

#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

struct EvalFlags {
  EvalOptions options;
  bool prints_config = false;
};

template <typename Number>
Number parse_figure(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc{} && end == text.data() + text.size()) return number;
  fail(ErrorCode::invalid_argument, "'" + text + "' is not a number that fits",
       "see: sandboxctl eval --help");
}

std::vector<Flag> job_flags(EvalOptions& options) {
  return {{"--candidate", "DIR", "A folder with a main.py, which runs in each task's container",
           store(options.candidate)},
          {"--oracle", "", "Run each task's own solution instead", turn_on(options.oracle)},
          {"--task", "NAME", "Only this task; * is any text", append(options.only)},
          {"--exclude", "NAME", "Not this task", append(options.exclude)},
          {"-k,--attempts", "N", "Trials of each task (default: 1)",
           store(options.attempts, parse_figure<std::size_t>)},
          {"--retries", "N", "Runs a trial again after an error of its environment (default: 0)",
           store(options.retries, parse_figure<std::size_t>)},
          {"-n,--concurrency", "N", "Trials at once (default: 4)",
           store(options.concurrency, parse_figure<std::size_t>)},
          {"--timeout-multiplier", "X", "Scales the tasks' timeouts",
           store(options.timeout_multiplier, parse_figure<double>)},
          {"-o,--jobs", "DIR", "Where the job's folder goes (default: jobs)", store(options.jobs)},
          {"--job-name", "NAME", "Its name; one that exists is resumed", store(options.job_name)},
          {"--execution", "WHERE", "local (default), or bridge", store(options.execution, parse_execution)},
          {"--bridge-url", "URL", "Default: http://bridge.local", store(options.bridge.url)},
          {"--token-file", "FILE", "The bridge's token (default: $SANDBOXCTL_BRIDGE_TOKEN)",
           store(options.bridge.token_file)}};
}

std::vector<Flag> terms_flags(EvalTerms& terms) {
  auto& quotas = terms.quotas;
  return {{"--verifier", "MODE", "task (default), or separate to always grade in a fresh container",
           store(terms.verifier, parse_verifier_mode)},
          {"--policy", "FILE", "The most that a trial can reach, and its model",
           store(terms.policy, load_policy)},
          {"-e,--env", "NAME[=VALUE]", "A variable that ${NAME} in a task can read",
           [&terms](const std::string& text) { add_variable(terms.variables, text); }},
          {"--allow-image", "REF", "Refuse tasks that name any other; * is any text", append(terms.images)},
          {"--pull", "WHEN", "missing (default), always or never", store(terms.pull, parse_pull_policy)},
          {"--runtime", "NAME", "One of the engine's OCI runtimes", store(terms.runtime)},
          {"--cpus", "N", "The most cores for each container", store(quotas.cpus, parse_figure<double>)},
          {"--memory", "SIZE", "The most memory for each container", store(quotas.memory, parse_size)},
          {"--pids", "N", "The most processes for each container (default: 4096)",
           store(quotas.pids, parse_figure<std::uint32_t>)},
          {"--disk", "SIZE", "The most that a trial may write", store(quotas.disk, parse_size)},
          {"--time", "DURATION", "The longest that a trial may take", store(quotas.time, parse_duration)},
          {"--max-output", "SIZE", "The most of each kind of logs and of artifacts (default: 1GiB)",
           store(quotas.output, parse_size)}};
}

void print_job(const JobResult& job) {
  std::vector<std::vector<std::string>> rows{{"TRIAL", "REWARD", "VERIFIER", "SECONDS", "ERROR"}};
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  for (const auto& trial : job.trials) {
    const auto why = trial.error.substr(0, std::min<std::size_t>(trial.error.find('\n'), 160));
    rows.push_back({trial.name, or_dash(format_rewards(trial.rewards)), or_dash(trial.verifier),
                    std::to_string(std::chrono::round<std::chrono::seconds>(trial.duration).count()),
                    trial.error_type.empty() ? "-" : trial.error_type + ": " + why});
  }
  Console::print_table(rows);
  Console::print_line(
      printable("\nmean " + or_dash(format_rewards(job.mean)) + ", over " +
                std::to_string(std::ranges::count(job.trials, true, &TrialResult::reward_valid)) + " of " +
                std::to_string(job.trials.size()) + " trials; results are in " + job.folder.string()));
}

int evaluate(const Context& context, const std::vector<std::string>& words, EvalFlags flags) {
  if (words.front() != "run" || words.size() > 2)
    fail(ErrorCode::invalid_argument, "eval takes 'run TASK_OR_DATASET'", "see: sandboxctl eval --help");
  auto& options = flags.options;
  if (words.size() == 2) options.tasks = words[1];
  if (flags.prints_config) {
    Console::print_line(to_json(options));
    return 0;
  }
  const Interrupts interrupts;
  options.stop = interrupts.token();
  const auto job = context.manager().evaluate(options);
  if (context.console.json) {
    Console::print_line(to_json(job));
  } else {
    print_job(job);
  }
  return std::ranges::all_of(job.trials, &TrialResult::reward_valid) ? 0 : 1;
}

}  // namespace

Verb eval_verb() {
  const auto given = std::make_shared<EvalFlags>();
  auto flags = job_flags(given->options);
  std::ranges::move(terms_flags(given->options.terms), std::back_inserter(flags));
  flags.push_back({"--print-config", "", "Print the effective configuration, and run nothing",
                   turn_on(given->prints_config)});
  return {
      .name = "eval",
      .summary = "Run Harbor tasks, and grade a candidate",
      .examples = {"sandboxctl eval run tasks/ --oracle",
                   "sandboxctl eval run tasks/ --candidate agent/ --attempts 3 --verifier separate --policy "
                   "policy.yaml"},
      .operands = {{"ACTION", "run"},
                   {"TASKS", "A task's folder, or a folder of them. With a bridge, none takes its catalog",
                    Operand::Count::any}},
      .flags = std::move(flags),
      .run = [given](const Context& context, auto& words) { return evaluate(context, words, *given); }};
}

}  // namespace sandboxctl::cli
