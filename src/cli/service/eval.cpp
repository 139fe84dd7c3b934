#include <algorithm>
#include <charconv>

#include "interrupts.h"
#include "service/eval_view.h"
#include "service/verbs.h"

namespace sandboxctl::cli {
namespace {

struct EvalFlags {
  EvalOptions options;
  bool prints_config = false;
  std::string reward, output;
  /// This maps each flag that was given to the actions that take it.
  std::map<std::string, std::vector<std::string>> given;
};

std::vector<std::string> eval_actions() { return {"run", "check", "stats", "report", "merge"}; }

template <typename Number>
Number parse_figure(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc{} && end == text.data() + text.size()) return number;
  fail(ErrorCode::invalid_argument, "'" + text + "' is not a number that fits",
       "see: sandboxctl eval --help");
}

std::vector<Flag> job_flags(EvalOptions& options) {
  return {{"--task", "NAME", "Only this task; * is any text", append(options.only)},
          {"--exclude", "NAME", "Not this task", append(options.exclude)},
          {"--limit", "N", "Only the first N tasks", store(options.limit, parse_figure<std::size_t>)},
          {"--shard", "I/N", "Only every Nth task, from the Ith", store(options.shard, not_empty)},
          {"-k,--attempts", "N", "Trials of each task (default: 1)",
           store(options.attempts, parse_figure<std::size_t>)},
          {"--retries", "N", "Runs a trial again after an error of its environment (default: 0)",
           store(options.retries, parse_figure<std::size_t>)},
          {"-n,--concurrency", "N", "Trials at once (default: 4)",
           store(options.concurrency, parse_figure<std::size_t>)},
          {"--timeout-multiplier", "X", "Scales the tasks' timeouts",
           store(options.timeout_multiplier, parse_figure<double>)},
          {"-o,--jobs", "DIR", "Where the job's folder goes (default: jobs)", store(options.jobs)},
          {"--job-name", "NAME", "Its name; one that exists is resumed, or gets more attempts",
           store(options.job_name)},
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

std::vector<Flag> agent_flags(EvalOptions& options) {
  const auto add_price = [&options](const std::string& text) {
    const auto equals = text.rfind('=');
    if (equals == 0 || equals == std::string::npos)
      fail(ErrorCode::invalid_argument, "'" + text + "' names no model", "write it as in gpt-5=1.25,10");
    options.terms.prices[text.substr(0, equals)] = parse_price(text.substr(equals + 1));
  };
  return {
      {"-a,--agent", "NAME[=MODEL]", "An agent to run: " + describe(builtin_agents()) + ", nop, or a file",
       append(options.agents)},
      {"-m,--model", "NAME", "A model for each agent that names none", append(options.models)},
      {"--candidate", "DIR", "A folder with a main.py, which runs in each task's container",
       store(options.candidate, not_empty)},
      {"--command", "LINE", "Start the candidate with this line for bash", store(options.command, not_empty)},
      {"--oracle", "", "Run each task's own solution", turn_on(options.oracle)},
      {"--max-tokens", "N", "Stop and grade a trial that has used this many",
       store(options.max_tokens, parse_figure<std::uint64_t>)},
      {"--max-cost", "DOLLARS", "Stop and grade a trial that has cost this much",
       store(options.max_cost, parse_figure<double>)},
      {"--price", "MODEL=IN,OUT", "Dollars for a million tokens; cached input and cache writes may follow",
       add_price},
      {"--runtime-image", "REF", "Where the Python of agents and candidates is installed (default: default)",
       store(options.terms.runtime_image, not_empty)}};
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

void show_job(const Context& context, const JobResult& job) {
  if (context.console.json) return Console::print_line(to_json(job));
  print_job(job);
}

int evaluate(const Context& context, const std::vector<std::string>& words, EvalFlags flags) {
  if (words.size() > 2)
    fail(ErrorCode::invalid_argument, "eval " + words.front() + " takes one TASKS",
         "name the folder that holds them all");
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
  show_job(context, job);
  return std::ranges::all_of(job.trials, &TrialResult::reward_valid) ? 0 : 1;
}

int run_action(const Context& context, const std::vector<std::string>& words, const EvalFlags& flags) {
  const auto& action = words.front();
  if (std::ranges::count(eval_actions(), action) == 0)
    fail(ErrorCode::invalid_argument, "eval takes one of " + describe(eval_actions()),
         "see: sandboxctl eval --help");
  for (const auto& [flag, actions] : flags.given) {
    if (std::ranges::count(actions, action) == 0)
      fail(ErrorCode::invalid_argument, flag + " is for eval " + describe(actions), "leave it out");
  }
  if (action == "run" || action == "check") return evaluate(context, words, flags);
  const std::vector<std::filesystem::path> jobs{words.begin() + 1, words.end()};
  if (action == "merge") {
    show_job(context, merge_jobs(jobs, flags.output));
  } else if (action == "report") {
    const auto file = std::filesystem::absolute(flags.output.empty() ? "report.html" : flags.output);
    write_report(jobs, file, flags.reward);
    Console::print_line(context.console.json ? R"({"file":)" + json_quote(file.native()) + "}"
                                             : printable(file.native()));
  } else if (const auto statistics = job_statistics(jobs, flags.reward); context.console.json) {
    Console::print_line(to_json(statistics));
  } else {
    print_statistics(statistics, true);
  }
  return 0;
}

}  // namespace

Verb eval_verb() {
  const auto given = std::make_shared<EvalFlags>();
  std::vector<Flag> flags;
  const auto add = [&](const std::vector<std::string>& actions, const std::vector<Flag>& more) {
    for (const auto& flag : more) {
      flags.emplace_back(flag).set = [&used = given->given, actions, flag](const std::string& text) {
        used[flag.names.substr(flag.names.rfind(',') + 1)] = actions;
        flag.set(text);
      };
    }
  };
  add({"run", "check"}, agent_flags(given->options));
  add({"run", "check"}, job_flags(given->options));
  add({"run", "check"}, terms_flags(given->options.terms));
  add({"run", "check"}, {{"--print-config", "", "Print the effective configuration, and run nothing",
                          turn_on(given->prints_config)}});
  add({"stats", "report"},
      {{"--reward", "KEY", "For stats and report: one of several rewards", store(given->reward, not_empty)}});
  add({"report"},
      {{"--output", "FILE", "For report: the page (default: report.html)", store(given->output, not_empty)}});
  add({"merge"},
      {{"--into", "DIR", "For merge: the new folder of the whole job", store(given->output, not_empty)}});
  return {
      .name = "eval",
      .summary = "Run agents on Harbor tasks, and sum up the results",
      .examples = {"sandboxctl eval run tasks/ --oracle",
                   "sandboxctl eval run tasks/ --agent claude --model sonnet --attempts 4 --job-name first",
                   "sandboxctl eval run tasks/ --candidate agent/ --verifier separate --policy policy.yaml",
                   "sandboxctl eval stats jobs/first jobs/second", "sandboxctl eval report jobs/first"},
      .operands =
          {{"ACTION", "run or check tasks; give the stats or a report of jobs; or merge shards",
            Operand::Count::one, eval_actions()},
           {"FOLDER",
            "For run and check, tasks or a git URL[#REVISION[:FOLDER]]; with a bridge, none takes its "
            "catalog. For the others, the jobs",
            Operand::Count::any}},
      .flags = std::move(flags),
      .run = [given](const Context& context, auto& words) { return run_action(context, words, *given); }};
}

}  // namespace sandboxctl::cli
