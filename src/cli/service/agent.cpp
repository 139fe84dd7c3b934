#include <csignal>
#include <utility>

#include "command_runner.h"
#include "service/agent_review.h"
#include "service/question.h"
#include "service/verbs.h"
#include "spec_flags.h"
#include "user_terminal.h"

namespace sandboxctl::cli {
namespace {

struct AgentFlags {
  AgentOptions options;
  bool applies = false;
  bool starts_anew = false;
};

struct Ending {
  int status = own_failure;
  bool was_interrupted = false, has_lost_sandbox = false, is_detached = false;
};

void check_flags(const Context& context, const AgentFlags& flags) {
  if (flags.options.continues && flags.starts_anew)
    fail(ErrorCode::invalid_argument, "both --continue and --new are given", "keep one");
  if (flags.applies && flags.options.spec.discard_work)
    fail(ErrorCode::invalid_argument, "both --apply and --discard-work are given", "keep one");
  if (!flags.options.prompt && (!stdin_is_terminal() || context.console.json)) {
    fail(ErrorCode::invalid_argument,
         context.console.json ? "an agent in a terminal prints no JSON"
                              : "with no prompt, an agent needs a terminal",
         "give it a task with -p PROMPT");
  }
}

bool wants_to_continue(const EarlierRun& earlier, const std::stop_token& stop) {
  if (earlier.sandbox.empty() && !earlier.has_conversation) return false;
  const auto answer =
      ask(earlier.sandbox.empty() ? "Go on with the last conversation in this folder? [Y/n]"
                                  : "Go on with the last run, in " + earlier.sandbox + "? [Y/n]",
          {"yes", "no"}, stop);
  if (!answer) fail(ErrorCode::cancelled, "there is no answer", "choose with --continue or --new");
  return answer == 'y';
}

AgentRun start_or_continue(const Context& context, const Manager& manager, AgentFlags flags) {
  const Interrupts interrupts;
  auto& options = flags.options;
  const auto earlier = manager.find_earlier_run(options);
  check_flags(context, flags);
  if (!options.prompt && !options.continues && !flags.starts_anew)
    options.continues = wants_to_continue(earlier, interrupts.token());
  if (!options.continues && !earlier.sandbox.empty())
    context.console.emit(EventLevel::progress, "an earlier run in this folder stays in " + earlier.sandbox);
  auto run = manager.start_agent(options, interrupts.token());
  if (run.terminal() && (options.prompt || !options.model.empty() || !options.arguments.empty()))
    fail(ErrorCode::conflict, "the agent is still in its terminal",
         "to return to it, give no -p, --model or arguments");
  return run;
}

Ending run_to_end(const Context& context, AgentRun& run, bool is_headless) try {
  CommandRunner runner{context,
                       {.line = run.command(),
                        .passes_stdin = !stdin_is_terminal(),
                        .wants_terminal = !is_headless,
                        .outlasts_client = true,
                        .process = run.terminal()}};
  const int status = runner.run_in(run.sandbox());
  if (status == 126 || status == 127) {
    context.console.emit(EventLevel::warning,
                         "if the agent's program did not start, try an --image with glibc, such as Debian's");
  }
  return {.status = status,
          .was_interrupted = runner.stop_token().stop_requested(),
          .is_detached = !is_headless && run.terminal()};
} catch (const SandboxError& error) {
  context.console.report(error);
  return {.has_lost_sandbox = true};
} catch (const BrokenPipe&) {
  return {.status = 128 + SIGPIPE, .was_interrupted = true};
}

void merge_or_keep(AgentReview& review) try { review.merge(); } catch (const Error&) {
  review.keep();
  throw;
}

int agent(Context context, AgentFlags flags) {
  auto& options = flags.options;
  options.arguments = std::exchange(context.program, {});
  const bool is_headless = options.prompt.has_value();
  const auto again = "sandboxctl agent " + options.agent + (is_headless ? " -p PROMPT" : "");
  const auto manager = context.manager();
  auto run = start_or_continue(context, manager, flags);
  const auto ending = run_to_end(context, run, is_headless);
  if (ending.is_detached) {
    context.console.emit(EventLevel::progress, "or, to review its work at the end: " + again + " --continue");
    return ending.status;
  }

  const Interrupts interrupts;
  AgentReview review{context.console, manager, run, again};
  review.show();
  const bool is_cut_short = ending.was_interrupted || ending.has_lost_sandbox;
  if (options.spec.discard_work && review.has_work()) {
    review.discard();
  } else if (review.has_work() ? flags.applies && !is_cut_short : !ending.has_lost_sandbox) {
    merge_or_keep(review);
  } else if (is_headless || is_cut_short) {
    review.keep();
  } else {
    review.ask_what_to_do(interrupts.token());
  }
  return interrupts.exit_status().value_or(ending.status);
}

}  // namespace

Verb agent_verb() {
  const auto given = std::make_shared<AgentFlags>();
  auto& options = given->options;
  std::vector<Flag> flags{
      {"-p,--prompt", "PROMPT", "Give it this task, and run it headless", store(options.prompt, not_empty)},
      {"--model", "MODEL", "The model for it to use", store(options.model, not_empty)},
      {"--apply", "", "Merge its work at the end, rather than ask or keep it", turn_on(given->applies)},
      {"--continue", "", "Go on with its last run in this folder", turn_on(options.continues)},
      {"--new", "", "Start afresh, and do not ask about the last run", turn_on(given->starts_anew)}};
  for (auto& flag : spec_flags(options.spec)) {
    // A spec's network is `public` by default, so only the flag shows that the user means it.
    if (flag.names == "--network") {
      flag.help = "none for only the model, or public for every public host (default: package registries)";
      flag.set = [&options, set = flag.set](const std::string& value) {
        set(value);
        options.allows_public_hosts = value == "public";
      };
    }
    flags.push_back(std::move(flag));
  }
  return {.name = "agent",
          .summary = "Run a coding agent on this folder, and review its work",
          .examples = {"sandboxctl agent claude", "sandboxctl agent codex -p 'Fix the failing test' --apply",
                       "sandboxctl agent claude --image python:3.13 -- --append-system-prompt 'Be brief'"},
          .operands = {{"AGENT", "A built-in agent, or an agent's YAML file", Operand::Count::one,
                        builtin_agents()}},
          .takes_program = true,
          .flags = std::move(flags),
          .run = [given](const Context& context, auto& names) {
            given->options.agent = names.front();
            return agent(context, *given);
          }};
}

}  // namespace sandboxctl::cli
