#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wire/json.h"

namespace sandboxctl::backend::docker {

struct Login {
  /// The token is an OAuth refresh token, which stands in for the other two.
  std::string user{}, password{}, token{};
};

struct Credentials {
  Login login{};
  /// This is the value of X-Registry-Auth. It is empty for an anonymous pull.
  std::string header{};
  /// These strings must be kept out of messages.
  std::vector<std::string> secrets{};
  /// Says why a credential helper gave no login. A public image needs none, so this matters only if the pull
  /// fails.
  std::string trouble{};

  [[nodiscard]] std::string redact(std::string text) const;
};

/// Gives the registry that holds an image, in the form that `docker login` takes.
std::string registry_of(const std::string& reference);

/// Takes a login from the `auths` of a config.json.
std::optional<Credentials> stored_credentials(const wire::Json& config, const std::string& registry);

/// Looks for a login in the same places as the docker CLI.
Credentials find_credentials(const std::string& registry);

}  // namespace sandboxctl::backend::docker
