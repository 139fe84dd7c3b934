#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "lifecycle/image/base_image.h"

namespace sandboxctl::lifecycle {

/// Says whether a spec can start only from a prepared image.
bool installs_anything(const Spec& spec);

/// `env` applies only to the commands that run as root.
void install(client::Client& builder, Installation installation, const EventHandler& emit,
             const std::stop_token& stop, Environment env = {});

/// Makes the prepared image in a sandbox of its own, which has network access but none of the spec's mounts
/// or variables. Of concurrent calls with one state folder, one does the work and the others wait.
BaseImage prepare_image(const std::shared_ptr<const Manager::Context>& context, const Spec& spec,
                        BaseImage base, const std::stop_token& stop);

std::vector<CachedImage> prune_images(const Manager::Context& context, const PruneOptions& options);

}  // namespace sandboxctl::lifecycle
