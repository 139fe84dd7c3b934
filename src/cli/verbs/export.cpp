#include "diff_view.h"

namespace sandboxctl::cli {
namespace {

int export_work(const Context& context, const std::vector<std::string>& operands) {
  const auto exported = context.manager().export_work(operands.at(0), operands.at(1));
  if (context.console.json) {
    Console::print_line(to_json(exported));
    return 0;
  }
  for (const auto& line : summary_lines(exported)) Console::print_line(line);
  return 0;
}

}  // namespace

Verb export_verb() {
  return {.name = "export",
          .summary = "Write the agent's changed files, their patch and its commits into a new folder",
          .examples = {"sandboxctl export box ../box-work"},
          .operands = {sandbox_operand(), {"DIR", "A new or empty folder"}},
          .run = export_work};
}

}  // namespace sandboxctl::cli
