#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/kubeconfig.h"

namespace sandboxctl::engine::kubernetes {

std::shared_ptr<Engine> make_engine(Access access, std::chrono::milliseconds timeout);

}  // namespace sandboxctl::engine::kubernetes
