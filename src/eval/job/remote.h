#pragma once

#include <sandboxctl/eval.h>
#include <sandboxctl/event.h>

namespace sandboxctl::eval {

/// Hands the job to a bridge, and fetches its results. If this is interrupted, the job goes on there.
JobResult evaluate_by_bridge(const EvalOptions& options, const EventHandler& tell);

}  // namespace sandboxctl::eval
