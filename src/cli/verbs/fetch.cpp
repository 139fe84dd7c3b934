#include "diff_view.h"

namespace sandboxctl::cli {
namespace {

int fetch(const Context& context, const std::vector<std::string>& operands) {
  const auto refs = context.manager().fetch(operands.front());
  if (context.console.json) {
    Console::print_line(to_json(refs));
    return 0;
  }
  std::error_code no_folder;
  const auto here = std::filesystem::current_path(no_folder);
  for (const auto& fetched : refs)
    Console::print_line(fetched.commit.substr(0, 12) + "  " + fetched.ref + place_of(fetched, here));
  if (refs.empty()) context.console.emit(EventLevel::progress, "there are no new commits");
  return 0;
}

}  // namespace

Verb fetch_verb() {
  return {.name = "fetch",
          .summary = "Bring the agent's commits into your repository, under refs/sandboxctl/NAME/",
          .examples = {"sandboxctl fetch box && git log ..sandboxctl/box/main"},
          .operands = {sandbox_operand()},
          .run = fetch};
}

}  // namespace sandboxctl::cli
