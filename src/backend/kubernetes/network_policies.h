#pragma once

#include "backend/kubernetes/pods.h"
#include "wire/network_rules.h"

namespace sandboxctl::backend::kubernetes {

/// This sums up one NetworkPolicy that selects a pod.
struct NetworkRule {
  std::string name{};
  bool allows_traffic = false;
  bool limits_egress = false;
};

/// Gives the namespace's NetworkPolicies that select the pod, other than ours.
std::vector<NetworkRule> policies_for(Api& api, const Pod& pod);

/// `directions` are `Ingress` and `Egress`.
void make_denying_policy(Api& api, const Pod& pod, const std::vector<std::string>& directions);

/// Allows public addresses, what `rules` allow, and the name servers that are pods.
void make_public_policy(Api& api, const Pod& pod, const wire::NetworkRules& rules);

/// Lets the pod reach its peers, and lets only those reach it.
void make_group_policy(Api& api, const Pod& pod, const std::vector<Pod>& peers);

}  // namespace sandboxctl::backend::kubernetes
