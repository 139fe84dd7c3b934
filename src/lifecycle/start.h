#pragma once

#include "lifecycle/pending_sandbox.h"

namespace sandboxctl::lifecycle {

/// Checks a spec, and gives it with a name, the image's full reference and resolved paths.
Spec resolve(const Manager::Context& context, const Spec& spec);

/// Puts the prepared image in the place of the request's base. It is made now if the spec installs anything.
void prepare_base_image(StartRequest& request);

/// Takes a sandbox from a pool, or launches one. If it throws, it has removed all that it made.
std::unique_ptr<Sandbox::State> start(const std::shared_ptr<const Manager::Context>& context,
                                      const Spec& spec, const std::stop_token& stop);

}  // namespace sandboxctl::lifecycle
