#pragma once

#include "backend/backend.h"
#include "backend/docker/api.h"

// These functions use Podman's own API where its Docker-compatible API falls short.
namespace sandboxctl::backend::docker::podman {

/// Gives the body for /libpod/containers/create. The Docker endpoint drops the options of an unnamed volume,
/// and a named volume would outlast the container.
std::string create_body(const ContainerRequest& request, bool maps_caller);

/// Commits a container, and gives the image's id. `config` comes from commit_body(); Podman before 4.9 would
/// ignore it as a request body.
std::string commit(Api& api, const std::string& id, const std::string& reference, std::string_view config);

}  // namespace sandboxctl::backend::docker::podman
