#pragma once

#include "lifecycle/context.h"
#include "project/service.h"

namespace sandboxctl::lifecycle {

inline constexpr auto built_repository = "sandboxctl-built";

struct ImageOptions {
  /// The spec gives `pull`, `registry` and `node_selector`, and the network of a confined build.
  const Spec& spec;
  /// See backend::BuildRequest::confined_to.
  bool is_confined = false;
  /// See workspace::BuildContext.
  std::function<bool(const std::filesystem::path&)> hides{};
  std::stop_token stop{};
};

struct ObtainedImage {
  backend::Image image{};
  /// A container is made from `source`. For a build that is the id, since a concurrent one may move the tag.
  std::string reference{}, source{};
};

/// Gives what `image`, `build` and their settings ask for.
project::ImageSource image_source_of(const Spec& spec);

/// Pulls or builds an image. A build is tagged by its content, and does not run if the engine has that tag.
ObtainedImage obtain_image(const Manager::Context& context, const project::ImageSource& source,
                           const ImageOptions& options);

}  // namespace sandboxctl::lifecycle
