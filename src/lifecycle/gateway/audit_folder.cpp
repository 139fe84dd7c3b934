#include "lifecycle/gateway/audit_folder.h"

#include "base/error.h"
#include "base/text.h"
#include "base/utc.h"
#include "wire/requests.h"

namespace sandboxctl::lifecycle {

AuditFolder::AuditFolder(const state::StateFolder& state, const std::string& name)
    : path_(state.path() / "audit" / name) {
  wire::validate_name(name, "sandbox name");
}

std::string AuditFolder::new_log(const std::string& instance) const {
  create_directories(path_);
  return std::to_string(unix_milliseconds()) + "-" + instance + ".jsonl";
}

std::filesystem::path AuditFolder::latest_log() const {
  std::filesystem::path latest;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{path_, missing}) {
    if (entry.path().extension() == ".jsonl") latest = std::max(latest, entry.path());
  }
  if (!latest.empty()) return latest;
  fail(ErrorCode::not_found, "there is no audit log for " + in_quotes(path_.filename().native()),
       "only a sandbox under --policy or --provider has one, in the state folder of whoever started it");
}

}  // namespace sandboxctl::lifecycle
