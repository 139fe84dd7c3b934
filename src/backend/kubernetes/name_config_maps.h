#pragma once

#include "backend/kubernetes/pods.h"

// A pod cannot be renamed, and an exec goes to whichever pod has the name at that moment. So a pod's name is
// never reused, and a container's name is held by a "name ConfigMap" that points to the pod. A pod's first
// name ConfigMap also carries the loader.
namespace sandboxctl::backend::kubernetes {

std::string new_pod_name(const std::string& container_name);

/// Gives the new ConfigMap's name. `pod` need not exist yet. Throws name_in_use.
std::string create_name_config_map(Api& api, const std::string& container_name, const Pod& pod,
                                   std::string_view loader = {});

std::optional<Pod> find_by_name_config_map(Api& api, const std::string& container_name);

/// Removes the name ConfigMaps whose pod was never created, or was deleted before it became their owner.
/// Gives their names.
std::vector<std::string> collect_name_config_maps(Api& api, bool dry_run);

}  // namespace sandboxctl::backend::kubernetes
