#include "diff_view.h"

namespace sandboxctl::cli {
namespace {

int apply(const Context& context, const std::vector<std::string>& operands, ApplyOptions options) {
  options.select.paths.assign(operands.begin() + 1, operands.end());
  const auto applied = context.manager().apply(operands.front(), options);
  if (context.console.json) {
    Console::print_line(to_json(applied));
    return 0;
  }
  for (const auto& line : summary_lines(applied)) Console::print_line(line);
  if (options.undo && !options.dry_run && !applied.changes.empty())
    context.console.emit(EventLevel::progress, "undone in " + printable(applied.root.native()));
  print_ignored_by_agent(context.console, applied);
  if (applied.changes.empty())
    context.console.emit(EventLevel::progress,
                         options.undo ? "there is nothing to put back" : "there is nothing to apply");
  return 0;
}

}  // namespace

Verb apply_verb() {
  const auto options = std::make_shared<ApplyOptions>();
  auto flags = selection_flags(options->select);
  flags.push_back({"-n,--dry-run", "", "Check and list, but write nothing", turn_on(options->dry_run)});
  flags.push_back({"--force", "", "Take the agent's side in conflicts", turn_on(options->force)});
  flags.push_back({"--undo", "", "Reverse the last apply, also after a stop", turn_on(options->undo)});
  return {
      .name = "apply",
      .summary = "Write the agent's changes to the host's folder",
      .examples = {"sandboxctl apply box", "sandboxctl apply box src/main.c tests --dry-run",
                   "sandboxctl apply box --undo"},
      .operands = {sandbox_operand(), {"PATH", "Only these, named as diff shows them", Operand::Count::any}},
      .flags = std::move(flags),
      .run = [options](const Context& context, auto& operands) {
        return apply(context, operands, *options);
      }};
}

}  // namespace sandboxctl::cli
