#pragma once

#include "engine/docker/api.h"
#include "engine/engine.h"

// Where Podman's copy of Docker's API falls short.
namespace sandboxctl::engine::docker::podman {

/// For /libpod/containers/create. Docker's route drops the options of a volume that has no name, and a named
/// one would outlast the container.
std::string create_body(const ContainerRequest& request, bool maps_caller);

/// Takes what commit_body() gives, which Podman before 4.9 would pass over. Gives the image's id.
std::string commit(Api& api, const std::string& id, const std::string& reference, std::string_view config);

}  // namespace sandboxctl::engine::docker::podman
