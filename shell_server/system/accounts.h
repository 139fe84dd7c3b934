#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace sandboxctl::server {

struct Account {
  std::string name{};
  uid_t uid = 0;
  gid_t gid = 0;
  /// Includes `gid`.
  std::vector<gid_t> groups{};
  std::string home = "/";
  bool may_set_id_modes = true;
  bool may_sudo = false;
  /// The Landlock rules that its processes are held to, if any.
  std::shared_ptr<const UniqueFd> ruleset{};

  /// True for what it owns too, since an owner can change the mode.
  [[nodiscard]] bool can_write(const struct stat& file) const;
  [[nodiscard]] bool can_enter(const struct stat& folder) const;
};

/// Reads `user` or `user:group`, each a name or a number, against /etc/passwd and /etc/group. A number
/// needs no entry. Throws unknown_user.
Account find_account(std::string_view specification);

/// Turns this process, which must be root, into `account` for good. Unless that is root, no capability is
/// left in any set, but the bounding set of one that may sudo.
void become(const Account& account);

}  // namespace sandboxctl::server
