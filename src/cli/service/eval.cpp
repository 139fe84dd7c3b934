#include <algorithm>
#include <charconv>

#include "interrupts.h"
#include "service/verbs.h"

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
          {"--network", "NETWORK", "public (default: no private address), or open", store(terms.network)},
          {"--allow-host", "HOST[:PORT]", "Let the public network reach this private name, address or range",
           append(terms.allow_hosts)},
          {"--registry", "HOST[/PATH]", "On Kubernetes, push the tasks' built images here",
           store(terms.registry)},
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
    const auto rewards = format_rewards(trial.rewards);
    rows.push_back({trial.name,
                    or_dash(rewards.empty() || trial.reward_valid ? rewards : rewards + " (not valid)"),
                    or_dash(trial.verifier),
                    std::to_string(std::chrono::round<std::chrono::seconds>(trial.duration).count()),
                    trial.error_type.empty() ? "-" : trial.error_type + ": " + why});
  }
  Console::print_table(rows);
  Console::print_line(printable("\nmean " + or_dash(format_rewards(job.mean)) + ", over " +
                                std::to_string(std::ranges::count_if(job.trials, counts_in_mean)) + " of " +
                                std::to_string(job.trials.size()) + " trials; results are in " +
                                job.folder.string()));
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

int check_tasks(const Context& context, const EvalOptions& options) {
  const auto checks = context.manager().check_tasks(options);
  if (context.console.json) {
    Console::print_line(to_json(checks));
  } else {
    print_checks(checks);
  }
  return std::ranges::all_of(checks, [](const TaskCheck& check) { return check.error.empty(); }) ? 0 : 1;
}

int evaluate(const Context& context, const std::vector<std::string>& words, EvalFlags flags) {
  if ((words.front() != "run" && words.front() != "check") || words.size() > 2)
    fail(ErrorCode::invalid_argument, "eval takes 'run TASKS' or 'check TASKS'",
         "see: sandboxctl eval --help");
  auto& options = flags.options;
  if (words.size() == 2) options.tasks = words[1];
  if (flags.prints_config) {
    Console::print_line(to_json(options));
    return 0;
  }
  if (words.front() == "check") return check_tasks(context, options);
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
      .examples = {"sandboxctl eval check tasks/", "sandboxctl eval run tasks/ --oracle",
                   "sandboxctl eval run tasks/ --candidate agent/ --attempts 3 --verifier separate --policy "
                   "policy.yaml"},
      .operands =
          {{"ACTION", "run, or check to see which tasks are refused", Operand::Count::one, {"run", "check"}},
           {"TASKS", "A task's folder, or a folder of them. With a bridge, none takes its catalog",
            Operand::Count::any}},
      .flags = std::move(flags),
      .run = [given](const Context& context, auto& words) { return evaluate(context, words, *given); }};
}

}  // namespace sandboxctl::cli
