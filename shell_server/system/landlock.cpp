#include "system/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "system/path_walk.h"
#include "wire/config.h"

namespace sandboxctl::server {
namespace {

// Debian 12's headers stop at ABI 2.
constexpr std::uint64_t may_truncate = 1U << 14U;
constexpr std::uint64_t may_read =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t may_use_files = may_read | LANDLOCK_ACCESS_FS_WRITE_FILE | may_truncate;

std::uint64_t rights_known_to(int abi) {
  if (abi == 1) return LANDLOCK_ACCESS_FS_REFER - 1;
  return abi == 2 ? may_truncate - 1 : (2 * may_truncate) - 1;
}

void grant(int ruleset, const std::string& path, std::uint64_t rights, const Account& agent) {
  const auto [folder, name, is_exposed] = locate(path, {.suspect = agent.uid != 0 ? &agent : nullptr});
  const UniqueFd file{::openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
  if (!file) give_up(errno);
  if (!S_ISDIR(status_of(file.get()).st_mode)) rights &= may_use_files & ~LANDLOCK_ACCESS_FS_READ_DIR;
  const landlock_path_beneath_attr rule{.allowed_access = rights, .parent_fd = file.get()};
  if (::syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0) give_up(errno);
}

Ruleset best_ruleset(const wire::Confinement& wanted, const Account& agent) {
  const int abi = landlock_abi();
  if (abi == 0) return {nullptr, {0, {"the kernel lacks it, or a seccomp profile hides it"}}};
  if (agent.may_sudo) return {nullptr, {0, {"it cannot be used together with sudo"}}};

  const auto all = rights_known_to(abi);
  landlock_ruleset_attr handled{};
  handled.handled_access_fs = all;
  const auto fd = check(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0), "use Landlock");
  Ruleset made{std::make_shared<UniqueFd>(static_cast<int>(fd)), {abi}};
  const auto grant_each = [&](const std::vector<std::string>& paths, std::uint64_t rights) {
    for (const auto& path : paths) {
      try {
        grant(made.fd->get(), path, rights & all, agent);
      } catch (const std::system_error& error) {
        const bool is_link = error.code().value() == suspect_link;
        made.enforcement.shortfalls.push_back(
            path + ": " + (is_link ? "it goes through a link that the agent can change" : error.what()));
      }
    }
  };
  // No shell runs without these. In /dev lie the devices and the sessions' files.
  grant_each({wire::install_folder, "/proc"}, may_read);
  grant_each({"/dev"}, may_use_files);
  grant_each(wanted.read_only, may_read);
  grant_each(wanted.read_write, all);
  return made;
}

}  // namespace

int landlock_abi() {
  const auto abi = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return abi > 0 ? static_cast<int>(abi) : 0;
}

Ruleset make_ruleset(const wire::Confinement& wanted, const Account& agent) {
  auto made = best_ruleset(wanted, agent);
  if (wanted.is_strict && !made.enforcement.shortfalls.empty()) {
    fail(ErrorCode::unsupported, "Landlock cannot be enforced: " + join(made.enforcement.shortfalls, "; "),
         "mend that, or write 'landlock: best-effort' in the policy");
  }
  return made;
}

void confine(const UniqueFd& ruleset) {
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  check(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply Landlock");
}

}  // namespace sandboxctl::server
