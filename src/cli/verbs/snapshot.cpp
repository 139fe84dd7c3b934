#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

int snapshot(const Context& context, const std::vector<std::string>& operands) {
  const Interrupts interrupts;  // or a signal would leave the temporary container behind
  const auto& reference = operands[1];
  const auto id = context.manager().attach(operands[0]).snapshot(reference);
  Console::print_line(context.console.json
                          ? R"({"image":)" + json_quote(reference) + R"(,"id":)" + json_quote(id) + "}"
                          : id);
  return 0;
}

}  // namespace

Verb snapshot_verb() {
  return {.name = "snapshot",
          .summary = "Make an image of a sandbox's files, its workspace included",
          .examples = {"sandboxctl snapshot box my-app:deps && sandboxctl start --image my-app:deps"},
          .operands = {sandbox_operand(), {"TAG", "The image's name"}},
          .run = snapshot};
}

}  // namespace sandboxctl::cli
