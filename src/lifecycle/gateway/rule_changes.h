#pragma once

#include "lifecycle/context.h"
#include "policy/rules.h"

namespace sandboxctl::lifecycle {

/// This implements Manager::allow and Manager::deny. If one change is refused, none is made.
void change_rules(const Manager::Context& context, const backend::Container& container,
                  const std::vector<policy::RuleChange>& changes);

}  // namespace sandboxctl::lifecycle
