#pragma once

#include <string>

#include "lifecycle/context.h"

// These functions decide which resolved specs can share a pool.
namespace sandboxctl::lifecycle {

/// Gives the spec of a waiting sandbox. It lacks what is installed in the image beforehand, and what is set
/// when the sandbox is taken from the pool.
Spec waiting_spec(Spec spec);

/// Gives a digest of the settings that a container cannot change, and of the identities of the folders that
/// it mounts.
std::string fixed_settings_digest(const Spec& spec);

/// Names the engine and the machine, since a state folder can serve several of each.
std::string place_of(const Manager::Context& context);

/// Gives the prefix of a pool's id, which is a digest of the shape, the place, the release and what is
/// installed.
std::string pool_key(const Manager::Context& context, const Spec& spec);

}  // namespace sandboxctl::lifecycle
