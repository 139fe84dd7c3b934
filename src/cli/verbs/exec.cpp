#include "command_runner.h"

namespace sandboxctl::cli {
namespace {

int exec(const Context& context, const std::string& name, const CommandFlags& command) {
  if (context.program.empty()) {
    fail(ErrorCode::invalid_argument, "there is no program to run",
         "add it after '--', as in: exec " + name + " -- ls -l");
  }
  auto sandbox = attach_service(context, name, command.service);
  return CommandRunner{context, command}.run_in(sandbox);
}

}  // namespace

Verb exec_verb() {
  const auto command = std::make_shared<CommandFlags>(CommandFlags{.outlasts_client = true});
  auto& options = command->options;
  std::vector<Flag> flags{{"-u,--user", "USER[:GROUP]", "Whom to run as, by name or number (default: agent)",
                           store(options.user)},
                          {"--cwd", "DIR", "Where to run", store(options.cwd)},
                          {"-e,--env", "NAME[=VALUE]", "Set a variable",
                           [&env = options.env](const std::string& pair) { add_variable(env, pair); }}};
  flags.push_back(service_flag(command->service));
  add_command_flags(flags, *command);
  return {.name = "exec",
          .summary = "Run a program in a sandbox, with no shell and no state",
          .examples = {"sandboxctl exec box -- ls -l /workspace",
                       "sandboxctl exec box --user root -- apt-get update"},
          .operands = {sandbox_operand()},
          .takes_program = true,
          .flags = std::move(flags),
          .run = [command](const Context& context, auto& names) {
            return exec(context, names.front(), *command);
          }};
}

}  // namespace sandboxctl::cli
