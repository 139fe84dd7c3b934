#include <optional>

#include "verb.h"

namespace sandboxctl::cli {
namespace {

// One bad name does not spare the others.
int stop(const Context& context, const std::vector<std::string>& names, bool force) {
  const auto manager = context.manager();
  std::string stopped;
  std::optional<Error> failure;
  for (const auto& name : names) {
    try {
      manager.stop(name, {.force = force});
      stopped += (stopped.empty() ? "" : ",") + json_quote(name);
    } catch (const Error& error) {
      if (force && error.code() == ErrorCode::sandbox_not_found) continue;
      if (failure) context.console.emit(EventLevel::warning, error.what());
      if (!failure) failure = error;
    }
  }
  if (failure) fail(failure->code(), failure->what(), failure->hint());
  if (context.console.json) Console::print_line(R"({"stopped":[)" + stopped + "]}");
  return 0;
}

}  // namespace

Verb stop_verb() {
  const auto force = std::make_shared<bool>();
  return {.name = "stop",
          .summary = "Remove sandboxes, with their volumes and their files on the host",
          .examples = {"sandboxctl stop box other-box"},
          .operands = {sandbox_operand(Operand::Count::some)},
          .flags = {{"--force", "",
                     "Drop unapplied changes and unfetched commits, and pass over a name that is gone",
                     turn_on(*force)}},
          .run = [force](const Context& context, auto& names) { return stop(context, names, *force); }};
}

}  // namespace sandboxctl::cli
