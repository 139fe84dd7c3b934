
#include "interrupts.h"
#include "verb.h"

namespace sandboxctl::cli {
namespace {

int forward(const Context& context, const std::vector<std::string>& operands, const std::string& service) {
  std::vector<Port> ports;
  for (auto port = operands.begin() + 1; port != operands.end(); ++port) ports.push_back(parse_port(*port));
  const Interrupts interrupts;
  const auto sandbox = attach_service(context, operands.front(), service);
  std::vector<Forward> forwards;
  forwards.reserve(ports.size());
  for (const auto port : ports) forwards.push_back(sandbox.forward(port));
  for (const auto& open : forwards) {
    const auto port = open.port();
    Console::print_line(context.console.json ? to_json(port) : describe(port));
  }
  // The call throws once the sandbox is gone.
  while (!interrupts.wait_for(std::chrono::seconds{1})) std::ignore = sandbox.processes();
  return interrupts.exit_status().value_or(0);
}

}  // namespace

Verb forward_verb() {
  const auto service = std::make_shared<std::string>();
  return {
      .name = "forward",
      .summary = "Lead ports on 127.0.0.1 to a sandbox's, until Ctrl-C; it needs no network",
      .examples = {"sandboxctl forward box 8000", "sandboxctl forward box 15432:5432 0:6379"},
      .operands = {sandbox_operand(), {"PORT", "[LOCAL:]PORT; a LOCAL of 0 picks one", Operand::Count::some}},
      .flags = {service_flag(*service)},
      .run = [service](const Context& context, auto& operands) {
        return forward(context, operands, *service);
      }};
}

}  // namespace sandboxctl::cli
