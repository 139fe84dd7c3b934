#include "lifecycle/gateway/rule_changes.h"

#include <poll.h>

#include "backend/labels.h"
#include "base/socket.h"
#include "lifecycle/gateway/audit_folder.h"
#include "lifecycle/gateway/plan.h"
#include "lifecycle/locked_sandbox.h"
#include "policy/audit.h"
#include "policy/rule_changes.h"

namespace sandboxctl::lifecycle {
namespace {

bool has_reloaded(const GatewayFolder& folder) try {
  const auto gateway = connect_unix(folder.control_socket());
  pollfd answered{gateway.get(), POLLIN, 0};
  std::array<char, 1> answer{};
  return ::poll(&answered, 1, 30'000) > 0 && read_some(gateway.get(), answer).has_value();
} catch (const FileError&) {
  return false;
}

}  // namespace

void change_rules(const Manager::Context& context, const backend::Container& container,
                  const std::vector<policy::RuleChange>& changes) {
  const auto name = describe(container).name;
  const auto lock = lock_sandbox(context, container);
  const GatewayFolder folder{context.folder_of(container)};
  if (!folder.has_plan()) {
    fail(ErrorCode::unsupported, "the sandbox " + in_quotes(name) + " has no policy to change",
         "start one with --policy; an empty file allows nothing");
  }
  const auto launch_lock = folder.lock_launch();
  if (folder.state() == "running" && !exists(folder.control_socket())) {
    fail(ErrorCode::unsupported,
         "the gateway of " + in_quotes(name) + " is of a release whose rules cannot change",
         "go on in a fork of it: sandboxctl fork " + name);
  }
  auto plan = folder.load();
  const auto rules = plan.rules();
  for (const auto& change : changes) add_change(plan.changes, change, rules);
  policy::AuditLog audit{AuditFolder{context.state, plan.name}.path() / plan.audit_file, rules};
  for (const auto& change : changes) audit.add({.event = "rule", .subject = describe(change)});
  folder.save(plan);
  // A gateway that starts later reads the plan by itself.
  if (!has_reloaded(folder) && folder.state() == "running") {
    fail(ErrorCode::io_error, "the change is saved, but the gateway has not confirmed it",
         "see why with 'sandboxctl logs " + name + "', and try again");
  }
}

}  // namespace sandboxctl::lifecycle
