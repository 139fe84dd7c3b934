#include "command_runner.h"
#include "final_steps.h"
#include "spec_flags.h"

namespace sandboxctl::cli {
namespace {

struct Output {
  std::string guest, host;
};

struct RunOptions {
  Spec spec;
  CommandFlags command;
  std::vector<Output> outputs;
  bool applies = false;
  BridgeOptions bridge;
};

Output parse_output(const std::string& text) {
  const auto colon = text.find(':');
  if (colon == 0 || colon >= text.size() - 1) {
    fail(ErrorCode::invalid_argument, "'" + text + "' is not GUEST:HOST",
         "write it as report.xml:./results/");
  }
  return {text.substr(0, colon), text.substr(colon + 1)};
}

// A command that failed may well have written nothing, and its own status says more.
void bring_back(const Console& console, const Sandbox& sandbox, const Output& output, bool must_exist) {
  const auto parent = std::filesystem::path{output.host}.parent_path();
  std::error_code told_by_the_copy;
  std::filesystem::create_directories(parent, told_by_the_copy);
  try {
    sandbox.copy_out(output.guest, output.host);
  } catch (const FileError& error) {
    if (must_exist || error.code() != ErrorCode::not_found) throw;
    console.emit(EventLevel::warning, error.what());
  }
}

std::shared_ptr<Bridge> start_bridge(const Context& context, const Manager& manager, RunOptions& options) {
  if (options.bridge.catalog.empty()) {
    if (options.bridge.jobs == BridgeOptions{}.jobs) return nullptr;
    fail(ErrorCode::invalid_argument, "--jobs is for the results of a bridge", "add --bridge CATALOG");
  }
  if (options.spec.bridge)
    fail(ErrorCode::invalid_argument, "both --bridge and --bridge-url are given", "keep one");
  auto bridge = context.start_bridge(manager, options.bridge, options.spec);
  context.console.emit(EventLevel::progress,
                       "evaluations go through the bridge, into " + absolute(options.bridge.jobs).string());
  return bridge;
}

int run(const Context& context, RunOptions options) {
  if (options.command.line.has_value() != context.program.empty()) {
    fail(ErrorCode::invalid_argument, "run needs exactly one command",
         "give either -c LINE or -- PROGRAM ARG...");
  }
  CommandRunner runner{context, options.command};
  const auto manager = context.manager();
  const auto bridge = start_bridge(context, manager, options);
  auto sandbox = manager.start(options.spec, runner.stop_token());
  FinalSteps final_steps{context.console, sandbox};
  int status = own_failure;
  const bool has_run = final_steps.attempt([&] { status = runner.run_in(sandbox); });
  for (const auto& output : options.outputs)
    final_steps.attempt([&] { bring_back(context.console, sandbox, output, status == 0); });
  // Ctrl-C means that the user did not want this run's work.
  if (options.applies && has_run && !runner.stop_token().stop_requested()) {
    final_steps.attempt([&] { final_steps.keep_work(); });
  }
  final_steps.finish();
  return status;
}

}  // namespace

Verb run_verb() {
  const auto options = std::make_shared<RunOptions>();
  auto flags = spec_flags(options->spec);
  flags.push_back(line_flag(options->command));
  flags.push_back(apply_flag(options->applies));
  flags.push_back({"-o,--output", "GUEST:HOST", "Copy this out afterwards, also if the command fails",
                   [options](const std::string& text) { options->outputs.push_back(parse_output(text)); }});
  flags.push_back({"--bridge", "CATALOG", "Let the sandbox run evaluations of these tasks, at bridge.local",
                   store(options->bridge.catalog)});
  flags.push_back({"--jobs", "DIR", "Where their results go (default: jobs)", store(options->bridge.jobs)});
  add_command_flags(flags, options->command);
  return {
      .name = "run",
      .summary = "Start a sandbox, run one command in it, and remove it",
      .examples = {"sandboxctl run --mount . --apply -c 'black .'",
                   "sandboxctl run --mount . --output report.xml:./results/ -- pytest --junitxml=report.xml"},
      .takes_program = true,
      .flags = std::move(flags),
      .run = [options](const Context& context, auto&) { return run(context, *options); }};
}

}  // namespace sandboxctl::cli
