#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

int checkpoint(const Context& context, const std::vector<std::string>& operands,
               const CheckpointOptions& options) {
  const Interrupts interrupts;  // or a signal would leave what was copied behind
  const auto label =
      context.manager().attach(operands.front()).checkpoint(optional_operand(operands), options);
  Console::print_line(context.console.json ? R"({"label":)" + json_quote(label) + "}" : label);
  return 0;
}

int checkpoints(const Context& context, const std::string& name, const std::vector<std::string>& removed) {
  const auto manager = context.manager();
  if (!removed.empty()) manager.remove_checkpoints(name, removed);
  if (context.console.json) Console::print_line(to_json(manager.checkpoints(name)));
  if (context.console.json || !removed.empty()) return 0;
  std::vector<std::vector<std::string>> rows{{"LABEL", "AGE", "SIZE", "COVERS"}};
  for (const auto& one : manager.checkpoints(name))
    rows.push_back(
        {one.label, describe_age(one.created), format_size(one.bytes), one.workspace ? "workspace" : "all"});
  Console::print_table(rows);
  return 0;
}

int rollback(const Context& context, const std::vector<std::string>& operands) {
  const Interrupts interrupts;  // or a signal would leave the rest to the next command
  const auto& name = operands.front();
  const auto result = context.manager().attach(name).rollback(optional_operand(operands));
  if (context.console.json) Console::print_line(to_json(result));
  context.console.emit(
      EventLevel::progress,
      "back at " + result.label + "; undo that with: sandboxctl rollback " + name + " " + result.undo);
  return 0;
}

}  // namespace

Verb checkpoint_verb() {
  const auto options = std::make_shared<CheckpointOptions>();
  return {
      .name = "checkpoint",
      .summary = "Save a sandbox's files and shell state, and print the label",
      .examples = {"sandboxctl checkpoint box tests-pass", "label=$(sandboxctl checkpoint box --workspace)"},
      .operands = {sandbox_operand(), {"LABEL", "Its name (default: a number)", Operand::Count::optional}},
      .flags = {{"--workspace", "", "Take only the cow and copy mounts, which is quick on every engine",
                 turn_on(options->workspace)}},
      .run = [options](const Context& context, auto& operands) {
        return checkpoint(context, operands, *options);
      }};
}

Verb checkpoints_verb() {
  const auto removed = std::make_shared<std::vector<std::string>>();
  return {.name = "checkpoints",
          .summary = "List a sandbox's checkpoints with their sizes, or remove some",
          .examples = {"sandboxctl checkpoints box", "sandboxctl checkpoints box --remove 1 --remove 2"},
          .operands = {sandbox_operand()},
          .flags = {{"--remove", "LABEL", "Remove this checkpoint, with any work that only it holds",
                     append(*removed)}},
          .run = [removed](const Context& context, auto& names) {
            return checkpoints(context, names.front(), *removed);
          }};
}

Verb rollback_verb() {
  return {
      .name = "rollback",
      .summary = "Return a sandbox to a checkpoint, and end its processes",
      .examples = {"sandboxctl rollback box tests-pass"},
      .operands = {sandbox_operand(),
                   {"LABEL", "The checkpoint (default: the latest that you took)", Operand::Count::optional}},
      .run = rollback};
}

}  // namespace sandboxctl::cli
