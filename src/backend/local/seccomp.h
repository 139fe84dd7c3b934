#pragma once

#include <string>
#include <vector>

#include "wire/json.h"

namespace sandboxctl::backend::local {

/// Gives the `seccomp` member of the runtime's configuration. It allows only the system calls that it lists,
/// and some of those only to a container with the capability that they need.
wire::Json seccomp_profile(const std::vector<std::string>& capabilities);

}  // namespace sandboxctl::backend::local
