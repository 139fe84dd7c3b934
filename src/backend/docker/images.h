#pragma once

#include "backend/docker/docker_backend.h"

namespace sandboxctl::backend::docker {

std::unique_ptr<ImageStore> make_image_store(DockerBackend& backend);

/// Streams the archive that `docker save` would write.
void save_image(Api& api, const std::string& image, const Sink& sink, const std::stop_token& stop);

void tag_image(Api& api, const std::string& image, const std::string& reference);

/// Gives an image with no files, which is made once for each engine. Unlike the user's image, it cannot have
/// been removed or altered.
Image empty_image(ImageStore& images);

}  // namespace sandboxctl::backend::docker
