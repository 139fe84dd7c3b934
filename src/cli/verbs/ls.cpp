#include <ctime>

#include "verb.h"

namespace sandboxctl::cli {
namespace {

std::string age(std::int64_t created) {
  const auto seconds = std::max<std::int64_t>(std::time(nullptr) - created, 0);
  if (seconds < 120) return std::to_string(seconds) + "s";
  if (seconds < 7200) return std::to_string(seconds / 60) + "m";
  return std::to_string(seconds / 3600) + "h";
}

int ls(const Context& context, const std::vector<std::string>& /*names*/) {
  const auto sandboxes = context.manager().list();
  if (context.console.json) {
    Console::print_line(to_json(sandboxes));
    return 0;
  }
  std::vector<std::vector<std::string>> rows{
      {"NAME", "STATE", "AGE", "NETWORK", "PRIVILEGES", "RUNTIME", "IMAGE"}};
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  for (const auto& box : sandboxes) {
    rows.push_back({box.name, box.state, age(box.created), describe_network(box),
                    or_dash(describe(box.privileges)), or_dash(box.runtime), box.image});
  }
  Console::print_table(rows);
  return 0;
}

}  // namespace

Verb ls_verb() {
  return {.name = "ls",
          .summary = "List the engine's sandboxes",
          .examples = {"sandboxctl ls --json | jq -r '.sandboxes[].name'"},
          .run = ls};
}

}  // namespace sandboxctl::cli
