#include "lifecycle/tools.h"

#include <algorithm>

#include "base/text.h"
#include "lifecycle/gateway/admission.h"
#include "provision/installer.h"
#include "spec/privileges.h"
#include "spec/resolve.h"
#include "wire/settings.h"

namespace sandboxctl::lifecycle {
namespace {

// The settings reach only the shells that start later, and the default one has started.
void add_variables(client::Client& client, const Environment& env) {
  if (env.empty()) return;
  auto settings = client.settings();
  std::string line = "export";
  for (const auto& [name, value] : env) {
    if (settings.env.emplace(name, value).second)
      line.append(" ").append(name).append("=").append(shell_quote(value));
  }
  client.set_settings(settings);
  client.run({.kind = wire::CommandKind::shell, .line = line + " >/dev/null", .sensitive = true}, {});
}

void change_record(const Sandbox::State& box, const std::function<void(Spec&)>& change) {
  const auto folder = box.context->folder_of(box.container);
  const auto lock = folder.lock();
  auto record = box.context->require_record(box.container);
  change(record.spec);
  folder.save(record);
}

void forget(Spec& spec, const std::string& name) {
  std::erase_if(spec.tools, [&](const Tool& tool) { return tool.name == name; });
}

}  // namespace

void install_tool(const Sandbox::State& box, const Tool& tool, const std::stop_token& stop) {
  const auto record = box.context->require_record(box.container);
  spec::check_tool(tool);
  spec::require_privileges(record.spec, tool);
  Spec added{.env = provision::variables_for(tool, box.context->emit)};
  if (const GatewayFolder gateway{box.context->folder_of(box.container)}; gateway.has_plan())
    keep_secrets_out(added, gateway.load().rules());
  const provision::Installer installer{*box.client, box.context->emit, stop};
  try {
    installer.install({}, {tool});
  } catch (const StartError& error) {
    if (record.spec.network != "none") throw;
    fail(error.code(), error.what(),
         "this sandbox has no network: start one with --tool, which installs beforehand");
  }
  add_variables(*box.client, added.env);
  installer.set_up(tool, record.agent.gid);
  change_record(box, [&](Spec& spec) {
    forget(spec, tool.name);
    spec.tools.push_back(tool);
    spec.source_files.insert(spec.source_files.end(), tool.source_files.begin(), tool.source_files.end());
  });
}

void uninstall_tool(const Sandbox::State& box, const std::string& name, const std::stop_token& stop) {
  const auto tools = box.context->require_record(box.container).spec.tools;
  const auto tool = std::ranges::find(tools, name, &Tool::name);
  if (tool == tools.end()) {
    fail(ErrorCode::invalid_argument, in_quotes(box.name) + " has no tool " + in_quotes(printable(name)),
         "list them with: sandboxctl tool ls " + box.name);
  }
  provision::Installer{*box.client, box.context->emit, stop}.uninstall(*tool);
  change_record(box, [&](Spec& spec) { forget(spec, name); });
}

}  // namespace sandboxctl::lifecycle
