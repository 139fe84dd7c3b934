#pragma once

#include <memory>

#include "base/fd.h"
#include "system/accounts.h"
#include "wire/guest_policy.h"

namespace sandboxctl::server {

/// Gives the Landlock ABI version, or zero if the kernel lacks Landlock or a seccomp profile hides it.
int landlock_abi();

struct Ruleset {
  /// The descriptor is null if nothing can be enforced.
  std::shared_ptr<const UniqueFd> fd;
  wire::Enforcement enforcement;
};

/// Resolves the paths now, so that nothing the agent does later can redirect them. Throws `unsupported` if a
/// strict confinement cannot be fully enforced.
Ruleset make_ruleset(const wire::Confinement& wanted, const Account& agent);

/// Applies the ruleset to this process and all its descendants.
void confine(const UniqueFd& ruleset);

}  // namespace sandboxctl::server
