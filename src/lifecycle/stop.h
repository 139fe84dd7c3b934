#pragma once

#include "lifecycle/context.h"

namespace sandboxctl::lifecycle {

/// Removes a sandbox, unless that would drop work and neither `options` nor its spec allow it.
void stop(const Manager::Context& context, const backend::Container& container, const StopOptions& options);
/// Ends a sandbox for its owner. A sandbox that has work is saved, with a warning.
void close(const Manager::Context& context, const backend::Container& container);

}  // namespace sandboxctl::lifecycle
