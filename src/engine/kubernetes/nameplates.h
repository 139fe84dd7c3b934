#pragma once

#include "engine/kubernetes/pods.h"

// A pod cannot be renamed, and an exec goes to whichever pod has the name at that moment. So no pod's name is
// ever used again, and a container's name is held by a ConfigMap that points to the pod: its nameplate. The
// first one also carries the loader.
namespace sandboxctl::engine::kubernetes {

std::string new_pod_name(const std::string& container_name);

/// `pod` may be yet to be made. Gives the ConfigMap's name. Throws name_in_use.
std::string put_up_nameplate(Api& api, const std::string& container_name, const Pod& pod,
                             std::string_view loader = {});

std::optional<Pod> find_by_nameplate(Api& api, const std::string& container_name);

/// Removes those whose pod was never made, or went before it owned them. Gives their names.
std::vector<std::string> collect_nameplates(Api& api, bool dry_run);

}  // namespace sandboxctl::engine::kubernetes
