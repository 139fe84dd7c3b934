#include "command_runner.h"

#include <unistd.h>

#include <cstdlib>

#include "user_terminal.h"

namespace sandboxctl::cli {
namespace {

CommandFlags with_terminal(CommandFlags flags) {
  if (!flags.wants_terminal) return flags;
  const auto* type = std::getenv("TERM");
  flags.options.terminal = Terminal{window_size(), type != nullptr ? type : "xterm"};
  flags.passes_stdin |= stdin_is_terminal();
  flags.options.detachable = flags.outlasts_client && stdin_is_terminal();
  return flags;
}

std::chrono::milliseconds parse_timeout(const std::string& text) {
  const auto timeout = parse_duration(text);
  if (timeout.count() == 0)
    fail(ErrorCode::invalid_argument, "it must be at least 1ms", "for no limit, leave it out");
  return timeout;
}

}  // namespace

void add_command_flags(std::vector<Flag>& flags, CommandFlags& target) {
  const auto set_max_output = [&target](const std::string& size) {
    target.options.max_output = parse_size(size);
    target.caps_output = true;
  };
  flags.insert(
      flags.end(),
      {{"--timeout", "DURATION", "Stop the command, and all that it started, after this long",
        [&target](const std::string& text) { target.options.timeout = parse_timeout(text); }},
       {"--max-output", "SIZE", "Keep only the start and end of each stream, and print them last",
        set_max_output},
       {"-i,--stdin", "", "Pass stdin to the command", turn_on(target.passes_stdin)},
       {"-t,--tty", "", "Give the command a terminal", turn_on(target.wants_terminal)},
       {"--sensitive", "", "Keep the command's text out of the logs", turn_on(target.options.sensitive)}});
}

Flag line_flag(CommandFlags& target) {
  return {"-c,--command", "LINE", "A line, or a whole script, for bash", [&target](const std::string& line) {
            if (target.line)
              fail(ErrorCode::invalid_argument, "it was given twice", "join the lines with ';' or a newline");
            target.line = line;
          }};
}

CommandRunner::CommandRunner(const Context& context, CommandFlags flags)
    : context_(context), flags_(with_terminal(std::move(flags))), interrupts_(flags_.options.terminal) {}

Result CommandRunner::execute(Sandbox& sandbox) {
  auto options = flags_.options;
  options.stop = stop_token();
  if (flags_.passes_stdin) options.input_fd = STDIN_FILENO;
  if (!context_.console.json && !flags_.caps_output) options.on_output = Console::write;

  std::optional<RawMode> raw;
  if (flags_.wants_terminal) raw.emplace();
  if (flags_.process) return sandbox.process(*flags_.process).attach(options);
  return context_.program.empty() ? sandbox.shell(flags_.line.value_or(""), options)
                                  : sandbox.exec(context_.program, options);
}

void CommandRunner::show(const Result& result) const {
  const auto& console = context_.console;
  if (console.json) {
    Console::print_line(to_json(result));
    return;
  }
  Console::write(Stream::out, result.text(Stream::out));
  Console::write(Stream::err, result.text(Stream::err));
  if (result.outcome == Outcome::timed_out) console.emit(EventLevel::warning, "the command timed out");
  if (result.out_of_memory)
    console.emit(EventLevel::warning, "a process was killed for memory; raise --memory");
  if (result.truncated)
    console.emit(EventLevel::warning, "the middle of the output was dropped for --max-output");
  // Only to a person: a script that runs `exit 1` expects the command's own stderr and no more.
  const auto level = ::isatty(STDERR_FILENO) != 0 ? EventLevel::progress : EventLevel::debug;
  if (result.state_lost) {
    console.emit(EventLevel::warning,
                 "the shell ended, and its latest folder and variables were too large to keep");
  } else if (result.shell_restarted) {
    console.emit(level, "the shell ended, and is replaced with its saved state");
  }
  if (!result.background_output.empty())
    console.emit(EventLevel::progress,
                 "a background job wrote:\n" + printable(result.background_output.substr(
                                                   0, result.background_output.find_last_not_of('\n') + 1)));
}

int CommandRunner::run_in(Sandbox& sandbox) {
  const auto result = execute(sandbox);
  show(result);
  if (result.outcome == Outcome::detached) {
    Console::write(Stream::err, "\n");
    context_.console.emit(EventLevel::progress, "detached; return with: sandboxctl attach " + sandbox.name());
  }
  const bool was_left = result.outcome == Outcome::cancelled || result.outcome == Outcome::detached;
  return was_left ? interrupts_.exit_status().value_or(result.exit_code) : result.exit_code;
}

}  // namespace sandboxctl::cli
