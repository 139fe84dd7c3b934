#pragma once

#include "engine/cluster.h"
#include "engine/kubernetes/pods.h"

namespace sandboxctl::engine::kubernetes {

/// The namespace's NetworkPolicies that select the pod, other than ours.
std::vector<NetworkRule> policies_for(Api& api, const Pod& pod);

void make_deny_all_policy(Api& api, const Pod& pod);

}  // namespace sandboxctl::engine::kubernetes
