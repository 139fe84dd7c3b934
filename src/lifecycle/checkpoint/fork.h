#pragma once

#include "lifecycle/context.h"

namespace sandboxctl::lifecycle {

/// This implements Sandbox::fork.
std::vector<std::unique_ptr<Sandbox::State>> fork(const Sandbox::State& box, std::size_t count,
                                                  const ForkOptions& options);

}  // namespace sandboxctl::lifecycle
