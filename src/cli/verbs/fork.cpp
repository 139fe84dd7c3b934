#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

int fork(const Context& context, const std::string& name, std::string_view how_many, ForkOptions options) {
  const Interrupts interrupts;
  options.durable = true;
  options.stop = interrupts.token();
  auto forks = context.manager().attach(name).fork(count_or_zero(how_many), options);
  std::string text;
  for (const auto& made : forks) {
    if (!text.empty()) text += context.console.json ? "," : "\n";
    text += context.console.json ? to_json(made.info()) : made.name();
  }
  Console::print_line(context.console.json ? R"({"sandboxes":[)" + text + "]}" : text);
  for (auto& made : forks) made.detach();
  return 0;
}

}  // namespace

Verb fork_verb() {
  const auto count = std::make_shared<std::string>("1");
  const auto options = std::make_shared<ForkOptions>();
  return {
      .name = "fork",
      .summary = "Start copies of a sandbox, with its files, changes and shell state, and print their names",
      .examples = {"for box in $(sandboxctl fork parent -n 3); do sandboxctl shell $box -c ./try; done",
                   "sandboxctl fork parent --from tests-pass --name second-try"},
      .operands = {sandbox_operand()},
      .flags = {{"-n,--count", "N", "How many (default: 1)", store(*count)},
                {"--from", "LABEL", "Start from this checkpoint, not from the sandbox as it is",
                 store(options->checkpoint, not_empty)},
                {"--name", "NAME", "The fork's name; several get -1, -2 and so on after it",
                 store(options->name, not_empty)}},
      .run = [count, options](const Context& context, auto& names) {
        return fork(context, names.front(), *count, *options);
      }};
}

}  // namespace sandboxctl::cli
