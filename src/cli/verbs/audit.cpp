#include <algorithm>

#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

// The agent wrote it, and must not be able to make it look like another entry.
std::string on_one_line(const std::string& text) {
  std::string line;
  for (const char letter : printable(text)) line += letter == '\n' ? std::string{"\\n"} : std::string{letter};
  return line;
}

void print_entry(const AuditEntry& entry) {
  auto event = entry.event;
  event.resize(std::max<std::size_t>(event.size(), 7), ' ');
  auto text = on_one_line(entry.time + "  " + event + "  " + entry.subject);
  if (!entry.reason.empty()) text += "\n  why: " + on_one_line(entry.reason);
  if (!entry.rule.empty())
    text +=
        entry.reason.empty() ? "  (" + on_one_line(entry.rule) + ")" : "\n  hint: " + on_one_line(entry.rule);
  Console::print_line(text);
}

int audit(const Context& context, const std::string& name, AuditOptions options) {
  const Interrupts interrupts;
  options.stop = interrupts.token();
  const auto print_json = [](const AuditEntry& entry) { Console::print_line(to_json(entry)); };
  context.manager().read_audit(name, context.console.json ? AuditHandler{print_json} : print_entry, options);
  return 0;
}

}  // namespace

Verb audit_verb() {
  const auto options = std::make_shared<AuditOptions>();
  return {.name = "audit",
          .summary = "Print the commands, requests and decisions under a policy, also after stop",
          .examples = {"sandboxctl audit box --denied", "sandboxctl audit box --follow --json | jq .subject"},
          .operands = {sandbox_operand()},
          .flags = {{"-f,--follow", "", "Go on until the sandbox ends", turn_on(options->follow)},
                    {"--denied", "", "Only what was denied, with the rule that would allow it",
                     turn_on(options->denied_only)}},
          .run = [options](const Context& context, auto& names) {
            return audit(context, names.front(), *options);
          }};
}

}  // namespace sandboxctl::cli
