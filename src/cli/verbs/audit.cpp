#include "audit_view.h"
#include "interrupts.h"

namespace sandboxctl::cli {
namespace {

struct AuditFlags {
  AuditOptions options;
  bool shows_all = false;
};

int audit(const Context& context, const std::string& name, AuditFlags flags) {
  const Interrupts interrupts;
  flags.options.stop = interrupts.token();
  const bool is_json = context.console.json;
  const bool is_grouped = !is_json && !flags.shows_all && !flags.options.follow;
  AuditSummary summary;
  const auto take = [&](const AuditEntry& entry) {
    if (!is_grouped) Console::print_line(is_json ? to_json(entry) : describe(entry));
    if (is_grouped || (entry.event == "usage" && !is_json)) summary.add(entry);
  };
  context.manager().read_audit(name, take, flags.options);
  for (const auto& group : summary.groups()) Console::print_line(describe(group));
  for (const auto& line : summary.token_lines()) Console::print_line(line);
  return 0;
}

}  // namespace

Verb audit_verb() {
  const auto flags = std::make_shared<AuditFlags>();
  return {
      .name = "audit",
      .summary = "Print the commands, requests and decisions under a policy, also after stop",
      .examples = {"sandboxctl audit box --denied", "sandboxctl audit box --follow --json | jq .subject"},
      .operands = {sandbox_operand()},
      .flags = {{"-f,--follow", "", "Go on until the sandbox ends", turn_on(flags->options.follow)},
                {"--denied", "", "Only what was denied, with the rule that would allow it",
                 turn_on(flags->options.denied_only)},
                {"--all", "", "Print every entry, rather than group the repeats", turn_on(flags->shows_all)}},
      .run = [flags](const Context& context, auto& names) { return audit(context, names.front(), *flags); }};
}

}  // namespace sandboxctl::cli
