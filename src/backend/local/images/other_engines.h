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
  /// Only a build fills this. It sends the image to the registry that its reference names.
  std::function<void()> push{};
};

/// These are the user's other tools, from which a back end takes the images and builds that it cannot make.
class OtherEngines {
 public:
  OtherEngines(std::chrono::milliseconds timeout, state::StateFolder state)
      : timeout_(timeout), state_(std::move(state)) {}

  /// An engine that is missing, down or closed to this user has no image.
  [[nodiscard]] std::optional<ForeignImage> find(const std::string& reference) const;
  /// Gives the settings of an image in an engine that answers.
  [[nodiscard]] std::optional<Image> describe(const std::string& reference) const;
  /// These two are as in Builder. They use an engine that answers, or else Buildah.
  [[nodiscard]] std::optional<std::string> find_base(const std::string& reference) const;
  [[nodiscard]] ForeignImage build(const BuildRequest& request) const;

 private:
  [[nodiscard]] std::shared_ptr<docker::DockerBackend> answering_engine() const;

  std::chrono::milliseconds timeout_;
  state::StateFolder state_;
};

}  // namespace sandboxctl::backend::local
