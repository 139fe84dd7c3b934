#include "sandbox/gateway/audit_folder.h"

#include <poll.h>

#include "gateway/audit.h"
#include "sandbox/gateway/plan.h"
#include "sandbox/host.h"

namespace sandboxctl {

sandbox::AuditFolder::AuditFolder(const StateFolder& state, const std::string& name)
    : path_(state.path() / "audit" / name) {
  wire::validate_name(name, "sandbox name");
}

std::string sandbox::AuditFolder::new_log(const std::string& instance) const {
  create_directories(path_);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::to_string(now / std::chrono::milliseconds{1}) + "-" + instance + ".jsonl";
}

std::filesystem::path sandbox::AuditFolder::latest_log() const {
  std::filesystem::path latest;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{path_, missing}) {
    if (entry.path().extension() == ".jsonl") latest = std::max(latest, entry.path());
  }
  if (!latest.empty()) return latest;
  fail(ErrorCode::not_found, "there is no audit log for " + in_quotes(path_.filename().native()),
       "only a sandbox under --policy or --provider has one, in the state folder of whoever started it");
}

std::vector<AuditEntry> Manager::audit(const std::string& name, const AuditOptions& options) const {
  std::vector<AuditEntry> entries;
  read_audit(name, [&](const AuditEntry& entry) { entries.push_back(entry); }, options);
  return entries;
}

void Manager::read_audit(const std::string& name, const AuditHandler& handler,
                         const AuditOptions& options) const {
  const auto file = sandbox::AuditFolder{host_->state, name}.latest_log();
  const auto stem = file.stem().string();
  const sandbox::GatewayFolder folder{host_->state.of(stem.substr(stem.find('-') + 1))};
  gateway::AuditReader reader{file};
  bool has_stopped = false;
  const auto take = [&](const AuditEntry& entry) {
    has_stopped = entry.event == "stop";
    if (!options.denied_only || entry.event == "denied") handler(entry);
  };
  while (true) {
    // A killed gateway writes no last entry, and a live one writes it after the folder has gone.
    const bool may_grow = options.follow && (folder.has_plan() || reader.has_writer());
    reader.read_on(take);
    if (options.stop.stop_requested()) fail(ErrorCode::cancelled, "interrupted");
    if (!may_grow || has_stopped) return;
    ::poll(nullptr, 0, 100);
  }
}

}  // namespace sandboxctl
