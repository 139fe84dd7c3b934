#pragma once

#include <functional>
#include <string>
#include <vector>

#include <sandboxctl/policy.h>

#include "policy/rules.h"

namespace sandboxctl::policy {

/// Gives the URLs of the mounts' git origins. It is called only for a provider that names no repository.
using RemoteFinder = std::function<std::vector<std::string>()>;

/// Parses a policy, and reads no secret. `providers` has the format of Spec::providers. Throws UsageError,
/// with the file and the line.
Rules read_rules(const Policy& policy, const std::vector<std::string>& providers,
                 const RemoteFinder& remotes);

}  // namespace sandboxctl::policy
