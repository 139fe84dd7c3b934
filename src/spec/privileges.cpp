#include "spec/privileges.h"

#include <algorithm>
#include <cctype>

#include <sandboxctl/error.h>

#include "base/text.h"

namespace sandboxctl::spec {
namespace {

constexpr std::string_view capabilities =
    "ALL AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN DAC_OVERRIDE "
    "DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE "
    "MKNOD "
    "NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN "
    "SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME "
    "SYS_TTY_CONFIG WAKE_ALARM";

}  // namespace

std::string normal_capability(const std::string& name) {
  auto wanted = lower_case(name);
  if (wanted.starts_with("cap_")) wanted.erase(0, 4);
  for (const auto known : split(capabilities, ' ')) {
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
