#include "system/accounts.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <optional>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "system/setid_filter.h"

namespace sandboxctl::server {
namespace {

// getpwnam and its kin would load NSS modules from the image, which a static program cannot do.
template <typename Entry, typename Visitor>
void for_each_entry(const char* path, Entry* (*next)(FILE*), Visitor visit) {
  const auto close = [](FILE* open) { std::ignore = std::fclose(open); };
  const std::unique_ptr<FILE, decltype(close)> file{std::fopen(path, "re"), close};
  if (!file) return;
  while (const auto* entry = next(file.get())) visit(*entry);
}

// The largest id means "no change" to the kernel, which would leave the process root.
std::optional<std::uint32_t> parse_id(std::string_view text) {
  const auto id = parse_integer<std::uint32_t>(text);
  return id == UINT32_MAX ? std::nullopt : id;
}

[[noreturn]] void refuse(std::string_view kind, std::string_view name) {
  fail(ErrorCode::unknown_user,
       "the sandbox has no " + std::string{kind} + " " + in_quotes(name.substr(0, 80)),
       "use a name from its /etc/passwd or /etc/group, or a number");
}

Account find_user(std::string_view user) {
  const auto number = parse_id(user);
  std::optional<Account> found;
  for_each_entry("/etc/passwd", ::fgetpwent, [&](const passwd& entry) {
    if (found || (entry.pw_name != user && entry.pw_uid != number)) return;
    found = Account{.name = entry.pw_name, .uid = entry.pw_uid, .gid = entry.pw_gid, .home = entry.pw_dir};
  });
  if (found) return *found;
  if (!number) refuse("user", user);
  return {.name = std::string{user}, .uid = *number, .gid = *number};
}

gid_t find_group(std::string_view name) {
  auto found = parse_id(name);
  for_each_entry("/etc/group", ::fgetgrent, [&](const group& entry) {
    if (!found && entry.gr_name == name) found = entry.gr_gid;
  });
  if (!found) refuse("group", name);
  return *found;
}

bool allows(const Account& account, const struct stat& file, mode_t for_others) {
  if (file.st_uid == account.uid) return (file.st_mode & (for_others << 6U)) != 0;
  const bool in_group = std::ranges::count(account.groups, file.st_gid) > 0;
  return (file.st_mode & (in_group ? for_others << 3U : for_others)) != 0;
}

}  // namespace

bool Account::can_write(const struct stat& file) const {
  return file.st_uid == uid || allows(*this, file, S_IWOTH);
}

bool Account::can_enter(const struct stat& folder) const {
  return S_ISDIR(folder.st_mode) && allows(*this, folder, S_IXOTH);
}

Account find_account(std::string_view specification) {
  const auto colon = specification.find(':');
  auto account = find_user(specification.substr(0, colon));
  if (colon != std::string_view::npos) account.gid = find_group(specification.substr(colon + 1));
  account.groups = {account.gid};
  for_each_entry("/etc/group", ::fgetgrent, [&](const group& entry) {
    for (char* const* member = entry.gr_mem; *member != nullptr; ++member) {
      if (*member == account.name) account.groups.push_back(entry.gr_gid);
    }
  });
  return account;
}

void become(const Account& account) {
  check(::setgroups(account.groups.size(), account.groups.data()), "set the groups");
  check(::setresgid(account.gid, account.gid, account.gid), "set the group");
  for (unsigned capability = 0; account.dropped_capabilities >> capability != 0; ++capability) {
    if ((account.dropped_capabilities >> capability & 1U) != 0 && ::prctl(PR_CAPBSET_READ, capability) > 0)
      check(::prctl(PR_CAPBSET_DROP, capability), "drop a capability");
  }
  if (account.uid == 0) return;

  for (int capability = 0; !account.may_sudo && ::prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    check(::prctl(PR_CAPBSET_DROP, capability), "drop a capability");
  }
  // Some engines cannot be asked to set this.
  if (!account.may_sudo) check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  check(::setresuid(account.uid, account.uid, account.uid), "set the user");
  // Changing user leaves the inheritable set, which older engines fill.
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  check(::syscall(SYS_capset, &header, none.data()), "drop the capabilities");
  if (!account.may_set_id_modes) forbid_setid_modes();
}

}  // namespace sandboxctl::server
