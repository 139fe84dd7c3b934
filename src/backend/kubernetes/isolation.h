#pragma once

#include <stop_token>

#include "backend/kubernetes/kubernetes_backend.h"
#include "wire/network_rules.h"

namespace sandboxctl::backend::kubernetes {

/// Cuts off the network of a pod whose server is installed. Throws start_failed unless a probe confirms that.
void isolate(KubernetesBackend& backend, const std::string& id, std::chrono::milliseconds timeout,
             const std::stop_token& stop);

/// Works like `isolate`, but blocks only the private addresses.
void restrict_to_public(KubernetesBackend& backend, const std::string& id, wire::NetworkRules rules,
                        std::chrono::milliseconds timeout, const std::stop_token& stop);

}  // namespace sandboxctl::backend::kubernetes
