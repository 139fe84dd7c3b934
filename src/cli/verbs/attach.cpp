#include <algorithm>

#include "command_runner.h"
#include "user_terminal.h"

namespace sandboxctl::cli {
namespace {

std::string state_of(const ProcessInfo& process) {
  if (process.result)
    return std::string{to_string(process.result->outcome)} + " " + std::to_string(process.result->exit_code);
  if (!process.has_terminal) return "running";
  return process.is_attached ? "attached" : "detached";
}

int ps(const Context& context, const std::vector<std::string>& names) {
  const auto processes = context.manager().attach(names.front()).processes();
  if (context.console.json) {
    Console::print_line(to_json(processes));
    return 0;
  }
  std::vector<std::vector<std::string>> rows{{"ID", "STATE", "TERMINAL", "COMMAND"}};
  for (const auto& one : processes)
    rows.push_back({std::to_string(one.id), state_of(one), one.has_terminal ? "yes" : "no", one.command});
  Console::print_table(rows);
  return 0;
}

// One that runs comes before one that has ended, and one with no client before one that has.
std::uint64_t likeliest_terminal(const Sandbox& sandbox) {
  auto all = sandbox.processes();
  std::erase_if(all, [](const ProcessInfo& one) { return !one.has_terminal; });
  if (all.empty())
    fail(ErrorCode::no_such_process, "'" + sandbox.name() + "' has no terminal",
         "open one with: sandboxctl shell " + sandbox.name());
  return std::ranges::max(all, {},
                          [](const auto& one) { return std::tuple{!one.result, !one.is_attached, one.id}; })
      .id;
}

int attach(const Context& context, const std::vector<std::string>& operands) {
  const auto id = optional_operand(operands);
  if (!id.empty() && count_or_zero(id) == 0)
    fail(ErrorCode::invalid_argument, "'" + printable(id) + "' is not an id",
         "list the ids with: sandboxctl ps " + operands.front());
  if (!stdin_is_terminal() || context.console.json)
    fail(ErrorCode::invalid_argument, "attach needs a terminal as its stdin, and prints no JSON",
         "run it in a terminal; over ssh, use 'ssh -t'");
  auto sandbox = context.manager().attach(operands.front());
  const auto process = id.empty() ? likeliest_terminal(sandbox) : count_or_zero(id);
  return CommandRunner{context, {.wants_terminal = true, .outlasts_client = true, .process = process}}.run_in(
      sandbox);
}

}  // namespace

Verb ps_verb() {
  return {.name = "ps",
          .summary = "List a sandbox's terminals and background processes",
          .examples = {"sandboxctl ps box"},
          .operands = {sandbox_operand()},
          .run = ps};
}

Verb attach_verb() {
  return {
      .name = "attach",
      .summary = "Return to a terminal that was closed or detached; Ctrl-P Ctrl-Q detaches again",
      .examples = {"sandboxctl attach box", "sandboxctl attach box 2"},
      .operands = {sandbox_operand(),
                   {"ID", "As ps shows it (default: the latest that is detached)", Operand::Count::optional}},
      .run = attach};
}

}  // namespace sandboxctl::cli
