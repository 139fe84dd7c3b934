#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "sandbox/origin.h"

namespace sandboxctl::sandbox {

/// Whether a spec can start only from a prepared image.
bool installs_anything(const Spec& spec);

/// `env` is for root's commands alone.
void install(client::Client& builder, Installation installation, const EventHandler& tell,
             const std::stop_token& stop, Environment env = {});

/// Makes the prepared image in a sandbox of its own, which has the network and no mount or variable of the
/// spec's. Of several calls at once with one state folder, one does the work and the others wait.
Origin prepare_image(const std::shared_ptr<const Manager::Host>& host, const Spec& spec, Origin origin,
                     const std::stop_token& stop);

std::vector<CachedImage> prune_images(const Manager::Host& host, const PruneOptions& options);

}  // namespace sandboxctl::sandbox
