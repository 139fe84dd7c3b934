#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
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
  /// The groups include `gid`.
  std::vector<gid_t> groups{};
  std::string home = "/";
  bool may_set_id_modes = true;
  bool may_sudo = false;
  /// See wire::Config::dropped_capabilities.
  std::uint64_t dropped_capabilities = 0;
  /// The account's processes are confined by these Landlock rules, if there are any.
  std::shared_ptr<const UniqueFd> ruleset{};

  /// Also gives true for any file that the account owns, since an owner can change the mode.
  [[nodiscard]] bool can_write(const struct stat& file) const;
  [[nodiscard]] bool can_enter(const struct stat& folder) const;
};

/// Reads `user` or `user:group`, each a name or a number, against /etc/passwd and /etc/group. A number
/// needs no entry. Throws unknown_user.
Account find_account(std::string_view specification);

/// Switches this process, which must be root, to `account` permanently. Unless the account is root, all
/// capabilities are dropped, except that an account that may sudo keeps the bounding set.
void become(const Account& account);

}  // namespace sandboxctl::server
