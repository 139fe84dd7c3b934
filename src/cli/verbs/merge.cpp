#include "diff_view.h"

namespace sandboxctl::cli {
namespace {

int merge_work(const Context& context, const std::string& name, const MergeOptions& options) {
  const auto result = context.manager().merge(name, options);
  if (context.console.json) {
    Console::print_line(to_json(result));
    return 0;
  }
  for (const auto& line : summary_lines(result.applied)) Console::print_line(line);
  const auto& root = result.applied.root;
  for (const auto& branch : result.merged) Console::print_line(describe_merge(branch, root));
  for (const auto& fetched : result.fetched)
    context.console.emit(EventLevel::progress, "fetched   " + fetched.ref + place_of(fetched, root));
  print_ignored_by_agent(context.console, result.applied);
  if (result.applied.changes.empty() && result.merged.empty())
    context.console.emit(EventLevel::progress, "there is nothing to merge");
  return 0;
}

}  // namespace

Verb merge_verb() {
  const auto options = std::make_shared<MergeOptions>();
  return {.name = "merge",
          .summary = "Land the agent's commits on your branch, with its uncommitted changes on top",
          .examples = {"sandboxctl merge box", "sandboxctl merge box --branch agent/fix"},
          .operands = {sandbox_operand()},
          .flags = {{"--branch", "BRANCH", "Make this branch at your current commit, and land on it",
                     store(options->branch)}},
          .run = [options](const Context& context, auto& names) {
            return merge_work(context, names.front(), *options);
          }};
}

}  // namespace sandboxctl::cli
