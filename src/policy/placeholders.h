#pragma once

#include <string>

#include "policy/rules.h"

namespace sandboxctl::policy {

/// A placeholder is the stand-in that one sandbox gets for a secret.
class Placeholders {
 public:
  /// `seed` is random, and unique to the sandbox.
  explicit Placeholders(std::string seed) : seed_(std::move(seed)) {}

  [[nodiscard]] std::string of(const Credential& credential) const;

  /// Denies a request with a placeholder in its URL or headers. The only exception is the placeholder of
  /// `credential` in one of that credential's headers. `credential` may be null.
  void check(const Request& request, const Credential* credential) const;
  /// Says whether the request has any placeholder in a header.
  [[nodiscard]] static bool are_in(const net::Headers& headers);
  /// Replaces the placeholder with the secret. The request must have passed check().
  void swap(net::Headers& headers, const Credential& credential, const std::string& secret) const;

 private:
  std::string seed_;
};

}  // namespace sandboxctl::policy
