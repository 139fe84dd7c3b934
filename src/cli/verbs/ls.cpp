#include <algorithm>

#include "verb.h"

namespace sandboxctl::cli {
namespace {

std::string saved_size(const SandboxSummary& box) {
  if (box.state != "saved") return "-";
  return box.saved_work.empty() ? "?" : format_size(box.saved_bytes);
}

std::string folders_of(const SandboxSummary& box) {
  return describe(std::vector<std::string>(box.folders.begin(), box.folders.end()));
}

int ls(const Context& context, const std::vector<std::string>& /*names*/) {
  const auto sandboxes = context.manager().list();
  if (context.console.json) {
    Console::print_line(to_json(sandboxes));
    return 0;
  }
  std::vector<std::vector<std::string>> rows{
      {"NAME", "STATE", "AGE", "NETWORK", "PRIVILEGES", "RUNTIME", "IMAGE"}};
  const bool has_saved = std::ranges::count(sandboxes, "saved", &SandboxSummary::state) > 0;
  if (has_saved) rows.front().insert(rows.front().end(), {"SIZE", "FOLDER"});
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  for (const auto& box : sandboxes) {
    rows.push_back({box.name, box.state, describe_age(box.created), describe_network(box),
                    or_dash(describe(box.privileges)), or_dash(box.runtime), box.image});
    if (has_saved) rows.back().insert(rows.back().end(), {saved_size(box), or_dash(folders_of(box))});
  }
  Console::print_table(rows);
  return 0;
}

}  // namespace

Verb ls_verb() {
  return {.name = "ls",
          .summary = "List the engine's sandboxes, and the saved work of those that have ended",
          .examples = {"sandboxctl ls --json | jq -r '.sandboxes[].name'"},
          .run = ls};
}

}  // namespace sandboxctl::cli
