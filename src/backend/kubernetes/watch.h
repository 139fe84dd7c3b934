#pragma once

#include <sandboxctl/event.h>

#include "backend/kubernetes/pods.h"

namespace sandboxctl::backend::kubernetes {

/// Waits until a new pod can take its first upload. Throws with the cluster's reason if it will not.
void await_running(Api& api, const std::string& pod, std::chrono::milliseconds timeout,
                   const EventHandler& emit, const std::stop_token& stop);

/// Gives the reason why a pod no longer answers, which the cluster may learn a moment late. It is empty if
/// the pod runs.
std::string await_end_reason(Api& api, const std::string& pod);

}  // namespace sandboxctl::backend::kubernetes
