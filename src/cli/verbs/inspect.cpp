#include "verb.h"

namespace sandboxctl::cli {
namespace {

// The token is shown only with --json, so that it does not end up on a shared screen.
int inspect(const Context& context, const std::vector<std::string>& names) {
  const auto info = context.manager().inspect(names.front());
  if (context.console.json) {
    Console::print_line(to_json(info));
    return 0;
  }
  std::vector<std::vector<std::string>> rows{{"name", info.name},
                                             {"state", info.state},
                                             {"image", info.image},
                                             {"container", info.container_id},
                                             {"network", describe_network(info)},
                                             {"route", std::string{to_string(info.route)}}};
  if (!info.saved_work.empty())
    rows.push_back({"saved", info.saved_work + ", " + format_size(info.saved_bytes)});
  if (!info.endpoint.empty()) rows.push_back({"endpoint", info.endpoint});
  if (!info.distribution.id.empty())
    rows.push_back({"distribution", info.distribution.id + " " + info.distribution.version});
  if (!info.privileges.empty()) rows.push_back({"privileges", describe(info.privileges)});
  if (info.landlock_abi > 0) rows.push_back({"landlock", "ABI " + std::to_string(info.landlock_abi)});
  if (!info.runtime.empty()) rows.push_back({"runtime", info.runtime});
  for (const auto& tool : info.tools) rows.push_back({"tool", tool.name});
  for (const auto& mount : info.mounts) {
    rows.push_back(
        {"mount", mount.host.string() + ":" + mount.guest + ":" + std::string{to_string(mount.mode)}});
  }
  for (const auto port : info.ports) rows.push_back({"port", describe(port)});
  if (!info.service.empty()) rows.push_back({"service", info.service + " (the sandbox)"});
  for (const auto& service : info.services) {
    rows.push_back({"service", service.name + " (" + service.state + ", " + service.image + ")"});
    for (const auto port : service.ports) rows.push_back({"port", describe(port) + " of " + service.name});
  }
  for (const auto& label : info.labels) rows.push_back({"label", label.first + "=" + label.second});
  for (const auto& warning : info.warnings) rows.push_back({"warning", warning});
  Console::print_table(rows);
  return 0;
}

}  // namespace

Verb inspect_verb() {
  return {.name = "inspect",
          .summary = "Describe a sandbox; --json adds the token for its HTTP API",
          .examples = {"sandboxctl inspect box --json | jq -r .endpoint"},
          .operands = {sandbox_operand()},
          .run = inspect};
}

}  // namespace sandboxctl::cli
