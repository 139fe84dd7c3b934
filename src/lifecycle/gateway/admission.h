#pragma once

#include <sandboxctl/doctor.h>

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

/// Runs the policy checks of `doctor`, which read each secret and ask each provider for its repositories.
std::vector<Finding> examine_policy(const DoctorOptions& options, int landlock_abi);

}  // namespace sandboxctl::lifecycle
