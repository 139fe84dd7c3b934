#pragma once

#include "lifecycle/image/source.h"
#include "project/devcontainer.h"

namespace sandboxctl::lifecycle {

/// Holds what a spec's Compose files or devcontainer.json ask for, and the images of their services.
class LoadedProject {
 public:
  /// Reads the files, and makes nothing yet. `flags` is the resolved form of `asked`.
  LoadedProject(const Manager::Context& context, const Spec& asked, const Spec& flags,
                const std::stop_token& stop);

  /// Pulls or builds the images. A dev container's may add to the first service.
  void obtain_images();
  /// Gives what is to be installed in the first service's image.
  [[nodiscard]] std::vector<provision::InstallStep> install_steps() const;
  /// Gives the name of the image's user that the agent takes over, if any.
  [[nodiscard]] std::string adopted_user() const;
  [[nodiscard]] bool trusts_builds() const {
    return project.trusts("build.network") || project.flags.network == "open";
  }

  project::Project project;
  std::optional<project::DevContainer> devcontainer;
  std::vector<project::Service> services;
  std::vector<ObtainedImage> images;

 private:
  void apply_flags();
  ObtainedImage obtain(const project::Service& service, bool is_users_own);

  const Manager::Context& context_;
  std::stop_token stop_;
  /// This is set if the user's own `image` or `build` is the sandbox's.
  project::ImageSource own_image_;
};

}  // namespace sandboxctl::lifecycle
