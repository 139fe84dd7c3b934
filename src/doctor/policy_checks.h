#pragma once

#include <sandboxctl/doctor.h>

namespace sandboxctl::doctor {

/// Reads the policy and each of its secrets, and asks each provider for its repositories.
std::vector<Finding> examine_policy(const DoctorOptions& options, int landlock_abi);

}  // namespace sandboxctl::doctor
