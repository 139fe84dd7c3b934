#pragma once

#include <sandboxctl/spec.h>

#include "gateway/placeholders.h"
#include "wire/guard.h"

namespace sandboxctl::gateway {

/// What leads the programs of a sandbox to its gateway, and has them trust it.
wire::Guard guard_for(const Rules& rules, const Placeholders& placeholders, const std::string& certificate,
                      const Spec& spec);

}  // namespace sandboxctl::gateway
