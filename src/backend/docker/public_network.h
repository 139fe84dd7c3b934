#pragma once

#include "backend/docker/temp_container.h"

// The rules of the `public` network are in the sandbox's own network namespace. Setting them takes NET_ADMIN,
// which nothing in the sandbox may keep.
namespace sandboxctl::backend::docker {

/// Says whether the container can hold NET_ADMIN safely, by running all its programs through our launcher.
/// That is quicker than a temporary container. The engine must be able to mount the sandbox's folder.
bool can_use_launcher(DockerBackend& backend, const Launch& launch);

/// Writes the launcher into the sandbox's folder, and makes the container start with it.
void start_through_launcher(ContainerRequest& request, DockerBackend& backend, const Launch& launch);

/// Sets the rules of a running container from a temporary container that joins its network.
void restrict_from_temp_container(DockerBackend& backend, const std::string& id, const Spec& spec,
                                  const EventHandler& emit);

/// Starts a container that does nothing, in whose `public` network the steps of a build can run.
std::unique_ptr<TempContainer> hold_public_network(DockerBackend& backend, const Spec& spec);

}  // namespace sandboxctl::backend::docker
