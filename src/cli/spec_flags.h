#pragma once

#include <vector>

#include "verb.h"

namespace sandboxctl::cli {

/// Gives the flags of the verbs that start a sandbox.
std::vector<Flag> spec_flags(Spec& spec, const std::vector<std::string>& only_keys = {});

}  // namespace sandboxctl::cli
