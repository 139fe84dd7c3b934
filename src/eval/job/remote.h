#pragma once

#include <sandboxctl/eval.h>
#include <sandboxctl/event.h>

namespace sandboxctl::eval {

/// Submits the job to a bridge, and fetches its results. If this call is interrupted, the job keeps running
/// on the bridge.
JobResult evaluate_by_bridge(const EvalOptions& options, const EventHandler& emit);

}  // namespace sandboxctl::eval
