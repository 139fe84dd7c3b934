#include <unistd.h>

#include "verb.h"

namespace sandboxctl::cli {
namespace {

int logs(const Context& context, const std::string& name, const std::string& service) {
  const auto text = context.manager().logs(name, service);
  if (context.console.json) {
    Console::print_line(R"({"logs":)" + json_quote(text) + "}");
  } else {
    Console::write(Stream::out, ::isatty(STDOUT_FILENO) != 0 ? printable(text) : text);
  }
  return 0;
}

}  // namespace

Verb logs_verb() {
  const auto service = std::make_shared<std::string>();
  return {.name = "logs",
          .summary = "Print the commands that a sandbox ran, its entrypoint's output and its gateway's log",
          .examples = {"sandboxctl logs box | tail", "sandboxctl logs box --service db"},
          .operands = {sandbox_operand()},
          .flags = {service_flag(*service)},
          .run = [service](const Context& context, auto& names) {
            return logs(context, names.front(), *service);
          }};
}

}  // namespace sandboxctl::cli
