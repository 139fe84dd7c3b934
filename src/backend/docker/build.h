#pragma once

#include "backend/docker/docker_backend.h"

namespace sandboxctl::backend::docker {

/// Builds with buildx on Docker if it is installed, and otherwise with the engine's own builder, which on
/// Podman is Buildah. Gives the image's id.
std::string build_image(DockerBackend& backend, const BuildRequest& request);

/// Sends a tagged image to its registry, with the user's login.
void push_image(Api& api, const std::string& reference, const std::stop_token& stop);

}  // namespace sandboxctl::backend::docker
