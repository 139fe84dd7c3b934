#include <unistd.h>

#include "verb.h"

namespace sandboxctl::cli {
namespace {

int logs(const Context& context, const std::vector<std::string>& names) {
  const auto text = context.manager().logs(names.front());
  if (context.console.json) {
    Console::print_line(R"({"logs":)" + json_quote(text) + "}");
  } else {
    Console::write(Stream::out, ::isatty(STDOUT_FILENO) != 0 ? printable(text) : text);
  }
  return 0;
}

}  // namespace

Verb logs_verb() {
  return {.name = "logs",
          .summary = "Print the commands that a sandbox ran, its entrypoint's output and its gateway's log",
          .examples = {"sandboxctl logs box | tail"},
          .operands = {sandbox_operand()},
          .run = logs};
}

}  // namespace sandboxctl::cli
