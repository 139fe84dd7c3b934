#pragma once

#include <functional>
#include <string>
#include <vector>

#include <sandboxctl/policy.h>

#include "gateway/rules.h"

namespace sandboxctl::gateway {

/// Gives the URLs of the mounts' origins. Called only for a provider that names no repository.
using RemoteFinder = std::function<std::vector<std::string>()>;

/// `providers` are as Spec::providers. It reads no secret. Throws UsageError, with the file and the line.
Rules read_rules(const Policy& policy, const std::vector<std::string>& providers,
                 const RemoteFinder& remotes);

}  // namespace sandboxctl::gateway
