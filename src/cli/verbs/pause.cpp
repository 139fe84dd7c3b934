#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

int print_state(const Context& context, const Sandbox& sandbox) {
  if (context.console.json) Console::print_line(to_json(sandbox.info()));
  return 0;
}

int pause(const Context& context, const std::vector<std::string>& names) {
  auto sandbox = context.manager().attach(names.front());
  sandbox.pause();
  return print_state(context, sandbox);
}

int resume(const Context& context, const std::vector<std::string>& names) {
  const Interrupts interrupts;  // or a signal could leave the entrypoint unstarted
  return print_state(context, context.manager().resume(names.front()));
}

int extend(const Context& context, const std::vector<std::string>& operands) {
  const auto more = parse_duration(operands[1]);
  auto sandbox = context.manager().attach(operands[0]);
  sandbox.extend(more);
  return print_state(context, sandbox);
}

}  // namespace

Verb pause_verb() {
  return {.name = "pause",
          .summary = "Stop a sandbox's processes, and the clocks of its time limits",
          .examples = {"sandboxctl pause box"},
          .operands = {sandbox_operand()},
          .run = pause};
}

Verb resume_verb() {
  return {.name = "resume",
          .summary = "End a pause, or bring back a sandbox that a time limit or a reboot has ended",
          .examples = {"sandboxctl resume box"},
          .operands = {sandbox_operand()},
          .run = resume};
}

Verb extend_verb() {
  return {.name = "extend",
          .summary = "Add time to a sandbox's ttl",
          .examples = {"sandboxctl extend box 30m"},
          .operands = {sandbox_operand(), {"DURATION", "The time to add"}},
          .run = extend};
}

}  // namespace sandboxctl::cli
