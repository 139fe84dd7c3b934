#pragma once

#include "lifecycle/gateway/plan.h"

// These functions check a policy before anything is created.
namespace sandboxctl::lifecycle {

/// Reads the policy and the providers of a spec that has either. Throws UsageError.
GatewayPlan plan_for(const Spec& spec);

/// Refuses a spec in which a variable or a mount holds the secret.
void refuse_exposure(const Spec& spec, const policy::Secret& secret);

/// Drops the variables that placeholders replace, and calls refuse_exposure() for each secret.
void keep_secrets_out(Spec& spec, const policy::Rules& rules);

/// Calls keep_secrets_out(), and protects the files that the policy names. The spec must be resolved.
void admit(Spec& spec, const GatewayPlan& plan);

/// Gives the rules of a spec that is only examined. If it has no mount, the current folder counts as one.
policy::Rules rules_of(Spec spec);

}  // namespace sandboxctl::lifecycle
