#pragma once

#include <sandboxctl/doctor.h>

#include "sandbox/gateway/plan.h"

// What is checked of a policy before anything is made.
namespace sandboxctl::sandbox {

/// Reads the policy and the providers of a spec that has either. Throws UsageError.
GatewayPlan plan_for(const Spec& spec);

/// Refuses a variable or a mount that holds it.
void refuse_exposure(const Spec& spec, const gateway::Secret& secret);

/// Drops the variables that placeholders replace, and does that for each secret.
void keep_secrets_out(Spec& spec, const gateway::Rules& rules);

/// For a resolved spec: does that, and protects the files that the policy names.
void admit(Spec& spec, const GatewayPlan& plan);

/// Reads each secret, and asks each provider for its repositories.
std::vector<Finding> examine_policy(const DoctorOptions& options, int landlock_abi);

}  // namespace sandboxctl::sandbox
