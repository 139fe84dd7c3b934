#pragma once

#include <stop_token>
#include <string>

#include "lifecycle/context.h"
#include "workspace/build_context.h"

namespace sandboxctl::lifecycle {

/// A spec adds these to its image.
struct Installation {
  std::vector<std::string> packages{};
  std::vector<Tool> tools{};
  bool sudo = false;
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

  /// Gives the ids of the account `agent`, which exists even when the agent is root.
  [[nodiscard]] Identity account() const;
  /// Says whether copying the server and running prepare.sh can be skipped.
  [[nodiscard]] bool is_ready() const;
};

/// Builds an image, filling in the context and output fields of `request`. Gives the image's id, since a
/// concurrent build may move the tag.
std::string build_image(const Manager::Context& context, const workspace::BuildContext& build_context,
                        backend::BuildRequest request);
/// Pulls or builds a resolved spec's image.
BaseImage find_base_image(const Manager::Context& context, const Spec& spec, const std::stop_token& stop);
/// Puts the prepared image in the base's place, if there is one.
BaseImage prefer_prepared(const Manager::Context& context, const Spec& spec, BaseImage base);

/// Gives the tag for the image that Spec::build builds. Each Dockerfile has one tag, so a rebuild leaves the
/// old image untagged.
std::string built_reference(const std::filesystem::path& build);
/// Gives a text that is equal for two specs that install the same things.
std::string installation_recipe(const Spec& spec);
/// The reference holds a digest of all that a prepared image depends on.
std::string prepared_reference(const Spec& spec, const BaseImage& base);

inline constexpr auto built_repository = "sandboxctl-built";
inline constexpr auto prepared_repository = "sandboxctl-prepared";

}  // namespace sandboxctl::lifecycle
