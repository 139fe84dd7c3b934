#pragma once

#include <string>

#include "gateway/rules.h"

namespace sandboxctl::gateway {

/// The stand-ins that one sandbox has for its secrets.
class Placeholders {
 public:
  /// `seed` is random, and the sandbox's own.
  explicit Placeholders(std::string seed) : seed_(std::move(seed)) {}

  [[nodiscard]] std::string of(const Credential& credential) const;

  /// Denies a request with any placeholder in its URL or headers, but that of `credential` in one of that
  /// credential's headers. `credential` may be null.
  void check(const Request& request, const Credential* credential) const;
  /// For a request that has passed check(). Gives whether it now holds the secret.
  bool swap(Headers& headers, const Credential& credential) const;

 private:
  std::string seed_;
};

}  // namespace sandboxctl::gateway
