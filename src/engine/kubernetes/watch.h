#pragma once

#include <sandboxctl/event.h>

#include "engine/kubernetes/pods.h"

// Waiting for a pod. See Cluster for both.
namespace sandboxctl::engine::kubernetes {

void await_running(Api& api, const std::string& pod, std::chrono::milliseconds timeout,
                   const EventHandler& tell, const std::stop_token& stop);

std::string await_fate(Api& api, const std::string& pod);

}  // namespace sandboxctl::engine::kubernetes
