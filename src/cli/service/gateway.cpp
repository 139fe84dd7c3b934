#include "service/verbs.h"

namespace sandboxctl::cli {
namespace {

int gateway(const Context& context, const std::vector<std::string>& instances) {
  context.manager().serve_gateway(instances.front(), [] { Console::print_line("{}"); });
  return 0;
}

}  // namespace

Verb gateway_verb() {
  return {.name = "gateway",
          .summary = "Be a sandbox's gateway. A start under a policy runs this in the background",
          .examples = {"pgrep -af 'sandboxctl gateway'"},
          .operands = {{"INSTANCE", "The name of the sandbox's folder in the state folder"}},
          .run = gateway};
}

}  // namespace sandboxctl::cli
