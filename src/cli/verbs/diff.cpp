#include "diff_view.h"

namespace sandboxctl::cli {
namespace {

struct DiffFlags {
  DiffOptions diff;
  bool stat = false;
};

int diff(const Context& context, const std::vector<std::string>& operands, DiffFlags options) {
  options.diff.select.paths.assign(operands.begin() + 1, operands.end());
  if (options.stat) options.diff.detail = Detail::counts;
  const auto found = context.manager().diff(operands.front(), options.diff);
  if (context.console.json) {
    Console::print_line(to_json(found));
  } else if (options.stat) {
    print_stat(found);
  } else {
    print_patch(found);
    for (const auto& change : found.changes) {
      if (change.conflict) context.console.emit(EventLevel::warning, "conflict: " + printable(change.path));
    }
  }
  if (!context.console.json) print_ignored_by_agent(context.console, found);
  return 0;
}

}  // namespace

Verb diff_verb() {
  const auto options = std::make_shared<DiffFlags>();
  auto flags = selection_flags(options->diff.select);
  flags.push_back({"--stat", "", "Show only how much each file changed", turn_on(options->stat)});
  flags.push_back({"--since", "LABEL", "Show what has changed since this checkpoint",
                   store(options->diff.since, not_empty)});
  return {
      .name = "diff",
      .summary = "Show the agent's unapplied changes, as a patch that git applies",
      .examples = {"sandboxctl diff box --stat", "sandboxctl diff box src >agent.patch"},
      .operands = {sandbox_operand(), {"PATH", "Only these files and folders", Operand::Count::any}},
      .flags = std::move(flags),
      .run = [options](const Context& context, auto& operands) { return diff(context, operands, *options); }};
}

}  // namespace sandboxctl::cli
