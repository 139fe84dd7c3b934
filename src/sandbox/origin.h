#pragma once

#include <stop_token>
#include <string>

#include "sandbox/host.h"
#include "workspace/build_context.h"

namespace sandboxctl::sandbox {

/// What a spec adds to its image.
struct Installation {
  std::vector<std::string> packages{};
  std::vector<Tool> tools{};
  bool sudo = false;
};

/// What a sandbox's container is made from.
struct Origin {
  /// The user's image, whether or not a prepared one stands in for it.
  engine::Image image{};
  /// The reference or id to create the container from.
  std::string source{};
  Identity agent{};
  /// `source` holds the server, the account, and all that the spec installs.
  bool is_prepared = false;
  /// The image's accounts and settings stay as they are, so there is no `agent`.
  bool stays_as_is = false;
  /// On a cluster: what a prepared image would have held.
  std::optional<Installation> missing{};

  /// The ids of the account `agent`, which exists even when the agent is root.
  [[nodiscard]] Identity account() const;
  /// Whether the copy and prepare.sh can be skipped.
  [[nodiscard]] bool is_ready() const;
};

/// Builds with the rest of `request`, and gives the image's id, since a build beside this one may move the
/// tag.
std::string build_image(const Manager::Host& host, const workspace::BuildContext& context,
                        engine::BuildRequest request);
/// Pulls or builds a resolved spec's image.
Origin find_origin(const Manager::Host& host, const Spec& spec, const std::stop_token& stop);
/// Puts its prepared image in its place, if there is one.
Origin prefer_prepared(const Manager::Host& host, const Spec& spec, Origin origin);

/// The tag of what Spec::build builds. There is one for each Dockerfile, so that an old build goes unnamed.
std::string built_reference(const std::filesystem::path& build);
/// Is the same for two specs that install the same.
std::string installation_recipe(const Spec& spec);
/// Holds a digest of all that a prepared image depends on.
std::string prepared_reference(const Spec& spec, const Origin& origin);

inline constexpr auto built_repository = "sandboxctl-built";
inline constexpr auto prepared_repository = "sandboxctl-prepared";

}  // namespace sandboxctl::sandbox
