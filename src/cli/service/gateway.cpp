#include <unistd.h>

#include <csignal>
#include <iostream>
#include <tuple>

#include "service/verbs.h"

namespace sandboxctl::cli {
namespace {

int gateway(const Context& context, const std::vector<std::string>& instances) {
  context.manager().serve_gateway(instances.front(), [] { Console::print_line("{}"); });
  return 0;
}

// The old tokens die with the request, so no signal that was meant for the gateway may end this.
int refresh(const Context& /*context*/, const std::vector<std::string>& /*operands*/) {
  ::setsid();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) std::ignore = std::signal(signal, SIG_IGN);
  std::string description;
  std::getline(std::cin, description);
  refresh_login(description);
  return 0;
}

}  // namespace

Verb refresh_login_verb() {
  return {.name = "refresh-login",
          .summary = "Refresh a login whose token has expired. A gateway runs this in the background",
          .examples = {"pgrep -af 'sandboxctl refresh-login'"},
          .run = refresh};
}

Verb gateway_verb() {
  return {.name = "gateway",
          .summary = "Be a sandbox's gateway. A start under a policy runs this in the background",
          .examples = {"pgrep -af 'sandboxctl gateway'"},
          .operands = {{"INSTANCE", "The name of the sandbox's folder in the state folder"}},
          .run = gateway};
}

}  // namespace sandboxctl::cli
