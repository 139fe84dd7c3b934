#pragma once

#include "sandbox/host.h"

// What is different on a cluster, as far as it can be told before anything is made.
namespace sandboxctl::sandbox {

/// Throws `unsupported` if the engine is a cluster.
void refuse_on_cluster(const Manager::Host& host, const std::string& what, const std::string& instead);

/// Refuses what a cluster cannot do, makes copies of the mounts, and settles the nodes' architecture.
Spec fit_to_cluster(const Manager::Host& host, Spec spec);

/// All that can be known of an image that only the nodes see.
engine::Image image_on_nodes(const std::string& reference, const Spec& spec);

}  // namespace sandboxctl::sandbox
