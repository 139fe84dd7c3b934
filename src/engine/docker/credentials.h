#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wire/json.h"

namespace sandboxctl::engine::docker {

struct Credentials {
  /// The value of X-Registry-Auth. Empty for an anonymous pull.
  std::string header{};
  /// All that must be kept out of messages.
  std::vector<std::string> secrets{};
  /// Why a helper gave none. A public image needs none, so this matters only if the pull fails.
  std::string trouble{};

  [[nodiscard]] std::string redact(std::string text) const;
};

/// The registry that holds an image, as `docker login` takes it.
std::string registry_of(const std::string& reference);

/// Takes a login from the `auths` of a config.json.
std::optional<Credentials> stored_credentials(const wire::Json& config, const std::string& registry);

/// Looks where the docker program does.
Credentials find_credentials(const std::string& registry);

}  // namespace sandboxctl::engine::docker
