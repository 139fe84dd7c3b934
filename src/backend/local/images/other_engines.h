#pragma once

#include <memory>

#include "backend/image_store.h"
#include "state/folders.h"

namespace sandboxctl::backend::docker {
class DockerBackend;
}

namespace sandboxctl::backend::local {

/// This is an image that Docker, Podman or Buildah has.
struct ForeignImage {
  std::string id{};
  /// Writes the archive of `docker save` to a file, whose path it takes.
  std::function<void(const std::filesystem::path&, const std::stop_token&)> save{};
};

/// These are the user's other tools, from which the local engine takes images and builds.
class OtherEngines {
 public:
  OtherEngines(std::chrono::milliseconds timeout, state::StateFolder state)
      : timeout_(timeout), state_(std::move(state)) {}

  /// An engine that is missing, down or closed to this user has no image.
  [[nodiscard]] std::optional<ForeignImage> find(const std::string& reference) const;
  /// Builds with an engine that answers, or else with Buildah. `scratch` is an empty folder.
  [[nodiscard]] ForeignImage build(const BuildRequest& request, const std::filesystem::path& scratch) const;

 private:
  [[nodiscard]] std::shared_ptr<docker::DockerBackend> answering_engine() const;

  std::chrono::milliseconds timeout_;
  state::StateFolder state_;
};

}  // namespace sandboxctl::backend::local
