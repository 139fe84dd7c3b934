#pragma once

#include <string>

#include "sandbox/host.h"

// Which resolved specs can share a pool.
namespace sandboxctl::sandbox {

/// What a waiting sandbox is made from: `spec` without all that is installed earlier or set at the claim.
Spec waiting_spec(Spec spec);

/// A digest of all that a container cannot change, and of the very folders that it mounts.
std::string shape_of(const Spec& spec);

/// The engine and the machine, since a state folder can serve several of each.
std::string place_of(const Manager::Host& host);

/// A pool's id begins with it. It adds the place, the release and what is installed to the shape.
std::string pool_key(const Manager::Host& host, const Spec& spec);

}  // namespace sandboxctl::sandbox
