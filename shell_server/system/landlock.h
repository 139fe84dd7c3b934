#pragma once

#include <memory>

#include "base/fd.h"
#include "system/accounts.h"
#include "wire/guard.h"

namespace sandboxctl::server {

/// Zero where the kernel lacks Landlock, or a seccomp profile hides it.
int landlock_abi();

struct Ruleset {
  /// Null if nothing can be enforced.
  std::shared_ptr<const UniqueFd> fd;
  wire::Enforcement enforcement;
};

/// Its paths are looked up now, so that nothing that the agent does later can move them. Throws
/// `unsupported` if a strict confinement falls short.
Ruleset make_ruleset(const wire::Confinement& wanted, const Account& agent);

/// Holds this process, and all that it starts, to the rules.
void confine(const UniqueFd& ruleset);

}  // namespace sandboxctl::server
