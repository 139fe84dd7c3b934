#pragma once

#include "lifecycle/pending_sandbox.h"
#include "lifecycle/sweep.h"

namespace sandboxctl::lifecycle {

/// Checks a spec, and gives it with a name, the image's full reference and resolved paths.
Spec resolve(const Manager::Context& context, const Spec& spec);

/// Checks the spec of a sandbox that exists, whose variables no longer open any address. Throws if a link now
/// stands in the way to a mount.
Spec resolve_again(const Manager::Context& context, const Spec& spec);

/// Puts the prepared image in the place of the request's base. It is made now if the spec installs anything.
void prepare_base_image(StartRequest& request);

/// These two begin every start of a user's: the first with the spec's own checks, and the second once its
/// image is there.
void admit_start(StartRequest& request);
void make_way(const StartRequest& request, BackgroundSweep& sweep, bool is_named);

/// Takes a sandbox from a pool, or launches one. If it throws, it has removed all that it made.
std::unique_ptr<Sandbox::State> start(const std::shared_ptr<const Manager::Context>& context,
                                      const Spec& spec, const std::stop_token& stop);

}  // namespace sandboxctl::lifecycle
