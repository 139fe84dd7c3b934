#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "base/fd.h"
#include "system/accounts.h"

namespace sandboxctl::server {

/// A location is a name in a folder that is held open, so that no parent can be swapped any more. Use the
/// name with O_NOFOLLOW or an equivalent.
struct Location {
  UniqueFd folder;
  std::string name;
  /// WalkRules::suspect can change this folder, or a folder on the way to it.
  bool is_exposed = false;
};

struct WalkRules {
  bool follow_last_link = true;
  bool make_parents = false;
  /// A link that this account could have made or replaced is refused.
  const Account* suspect = nullptr;
};

/// Resolves an absolute path one part at a time. The last part need not exist. Throws std::system_error.
Location locate(const std::string& path, const WalkRules& rules);

/// Tells whether `folder` exists, and `suspect` can neither put a file in it nor replace it.
bool is_out_of_reach(const std::string& folder, const Account& suspect);

/// This error number stands for a refused link, which has no errno of its own.
inline constexpr int suspect_link = EXDEV;

/// Throws std::system_error with this error number, as locate() does.
[[noreturn]] void give_up(int number);

}  // namespace sandboxctl::server
