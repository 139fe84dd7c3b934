#pragma once

#include <stop_token>
#include <string>

#include "lifecycle/image/source.h"
#include "provision/installer.h"

namespace sandboxctl::lifecycle {

/// A spec adds these to its image.
struct Installation {
  std::vector<std::string> packages{};
  std::vector<Tool> tools{};
  bool sudo = false;
  std::vector<provision::InstallStep> steps{};
};

/// Describes the image from which a sandbox's container is made.
struct BaseImage {
  /// This is the user's image, whether or not a prepared one stands in for it.
  backend::Image image{};
  /// The container is created from this reference or id.
  std::string source{};
  Identity agent{};
  /// If this is set, `source` already holds the server, the account, and all that the spec installs.
  bool is_prepared = false;
  /// The image's accounts and settings stay as they are, so there is no `agent`.
  bool skip_agent_account = false;
  /// With no image store there is no prepared image, so each sandbox installs this itself.
  std::optional<Installation> missing{};
  /// A project's files add these to the prepared image. They get the `public` network, unless they are
  /// trusted.
  std::vector<provision::InstallStep> steps{};
  bool are_steps_trusted = false;
  /// The user's image has this name, which for a build is known only afterwards.
  std::string reference{};

  /// Gives the ids of the account `agent`, which exists even when the agent is root.
  [[nodiscard]] Identity account() const;
  /// Says whether copying the server and running prepare.sh can be skipped.
  [[nodiscard]] bool is_ready() const;
};

BaseImage base_image_of(const ObtainedImage& obtained, const Spec& spec);
/// Pulls or builds a resolved spec's image.
BaseImage find_base_image(const Manager::Context& context, const Spec& spec, const std::stop_token& stop);
/// Puts the prepared image in the base's place, if there is one.
BaseImage prefer_prepared(const Manager::Context& context, const Spec& spec, BaseImage base);

/// Gives a name that stands for the image of Spec::build until that is built, and by which a pool is matched.
std::string built_reference(const std::filesystem::path& build);
/// Gives a text that is equal for two specs that install the same things.
std::string installation_recipe(const Spec& spec);
/// The reference holds a digest of all that a prepared image depends on.
std::string prepared_reference(const Spec& spec, const BaseImage& base);

inline constexpr auto prepared_repository = "sandboxctl-prepared";

}  // namespace sandboxctl::lifecycle
