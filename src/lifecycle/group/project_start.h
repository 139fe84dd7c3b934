#pragma once

#include "lifecycle/context.h"

// These functions take a spec with a Compose file or a devcontainer.json.
namespace sandboxctl::lifecycle {

std::unique_ptr<Sandbox::State> start_project(const std::shared_ptr<const Manager::Context>& context,
                                              const Spec& spec, const std::stop_token& stop);

/// Pulls or builds every service's image, and prepares the sandbox's. Gives the name of that one.
std::string prepare_project(const std::shared_ptr<const Manager::Context>& context, const Spec& spec,
                            const std::stop_token& stop);

/// Says so if a folder that this resolved spec mounts has a devcontainer.json.
void tell_of_devcontainer(const Manager::Context& context, const Spec& spec);

}  // namespace sandboxctl::lifecycle
