#include "policy/audit.h"

#include <poll.h>

#include "base/alarm.h"
#include "lifecycle/context.h"
#include "lifecycle/gateway/audit_folder.h"
#include "lifecycle/gateway/plan.h"
#include "lifecycle/gateway/rule_changes.h"
#include "policy/rule_changes.h"

namespace sandboxctl {

void Manager::allow(const std::string& name, const std::vector<std::string>& hosts,
                    const AllowOptions& options) const {
  lifecycle::change_rules(*context_, context_->find(name), policy::changes_to_allow(hosts, options));
}

void Manager::deny(const std::string& name, const std::vector<std::string>& hosts) const {
  lifecycle::change_rules(*context_, context_->find(name), policy::changes_to_deny(hosts));
}

std::vector<AuditEntry> Manager::audit(const std::string& name, const AuditOptions& options) const {
  std::vector<AuditEntry> entries;
  read_audit(name, [&](const AuditEntry& entry) { entries.push_back(entry); }, options);
  return entries;
}

void Manager::read_audit(const std::string& name, const AuditHandler& handler,
                         const AuditOptions& options) const {
  const auto file = lifecycle::AuditFolder{context_->state, name}.latest_log();
  const auto stem = file.stem().string();
  const lifecycle::GatewayFolder folder{context_->state.of(stem.substr(stem.find('-') + 1))};
  policy::AuditReader reader{file};
  bool has_stopped = false;
  const auto take = [&](const AuditEntry& entry) {
    has_stopped = entry.event == "stop";
    if (!options.denied_only || entry.event == "denied") handler(entry);
  };
  while (true) {
    // A killed gateway writes no last entry, and a live one writes it after the folder has gone.
    const bool may_grow = options.follow && (folder.has_plan() || reader.has_writer());
    reader.read_on(take);
    throw_if_cancelled(options.stop);
    if (!may_grow || has_stopped) return;
    ::poll(nullptr, 0, 100);
  }
}

}  // namespace sandboxctl
