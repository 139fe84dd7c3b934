#pragma once

#include <stop_token>

#include "engine/engine.h"

namespace sandboxctl::sandbox {

/// Takes the network from a pod whose server is in place. Throws start_failed unless that is seen to work.
void isolate(engine::Engine& engine, const std::string& id, std::chrono::milliseconds timeout,
             const std::stop_token& stop);

}  // namespace sandboxctl::sandbox
