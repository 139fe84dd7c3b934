#include "command_runner.h"
#include "user_terminal.h"

namespace sandboxctl::cli {
namespace {

int shell(const Context& context, const std::string& name, CommandFlags command) {
  if (!command.line && !command.wants_terminal && !stdin_is_terminal()) {
    fail(ErrorCode::invalid_argument, "there is no command, and stdin is not a terminal",
         "give one with -c LINE");
  }
  if (!command.line) command.wants_terminal = command.passes_stdin = true;
  auto sandbox = attach_service(context, name, command.service);
  return CommandRunner{context, std::move(command)}.run_in(sandbox);
}

}  // namespace

Verb shell_verb() {
  const auto command = std::make_shared<CommandFlags>(CommandFlags{.outlasts_client = true});
  std::vector flags{line_flag(*command),
                    Flag{"--session", "NAME", "Which shell to use; each has its own state",
                         store(command->options.session)}};
  flags.push_back(service_flag(command->service));
  add_command_flags(flags, *command);
  return {.name = "shell",
          .summary = "Run a line in a sandbox's persistent shell, or open a terminal",
          .examples = {"sandboxctl shell box -c 'cd src && export CC=clang'",
                       "sandboxctl shell box -c make --timeout 10m", "sandboxctl shell box"},
          .operands = {sandbox_operand()},
          .flags = std::move(flags),
          .run = [command](const Context& context, auto& names) {
            return shell(context, names.front(), *command);
          }};
}

}  // namespace sandboxctl::cli
