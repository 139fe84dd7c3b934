#include "spec/privileges.h"

#include <algorithm>
#include <cctype>

#include <sandboxctl/error.h>

#include "base/text.h"

namespace sandboxctl::spec {
namespace {

constexpr std::string_view capabilities =
    "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE "
    "NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT "
    "SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE "
    "AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ "
    "PERFMON BPF CHECKPOINT_RESTORE";

}  // namespace

std::vector<std::string_view> capabilities_by_number() { return split(capabilities, ' '); }

bool is_usual_capability(std::string_view name) {
  constexpr std::string_view usual =
      "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID "
      "SYS_CHROOT";
  return is_among(name, usual);
}

std::string normal_capability(const std::string& name) {
  auto wanted = lower_case(name);
  if (wanted.starts_with("cap_")) wanted.erase(0, 4);
  if (wanted == "all") return "ALL";
  for (const auto known : capabilities_by_number()) {
    if (lower_case(known) == wanted) return std::string{known};
  }
  fail(ErrorCode::invalid_argument, in_quotes(printable(name)) + " is not a capability",
       "name one of capabilities(7) at a time, such as SYS_PTRACE");
}

void require_privileges(const Spec& spec, const Tool& tool) {
  const auto has = [&](const std::string& name) { return std::ranges::count(spec.cap_add, name) > 0; };
  std::vector<std::string> flags;
  for (const auto& need : tool.needs) {
    if (need == "root") {
      if (!spec.sudo && !spec.root) flags.emplace_back("--sudo");
    } else if (const auto capability = normal_capability(need); !has(capability) && !has("ALL")) {
      flags.push_back("--cap-add " + capability);
    }
  }
  if (flags.empty()) return;
  fail(ErrorCode::unsupported,
       "the tool " + in_quotes(tool.name) +
           " needs more privilege than the sandbox has: " + join(tool.needs, ", "),
       "start it with " + join(flags, " ") + "; docs/design/security.md says what that gives up");
}

}  // namespace sandboxctl::spec
