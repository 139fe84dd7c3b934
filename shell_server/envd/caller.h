#pragma once

#include "api/routes.h"

namespace sandboxctl::server::envd {

/// A call acts as the `user` of its query, and its relative paths count from `folder`, or else from the home.
struct Caller {
  /// Throws permission_denied for a user that the agent could not become.
  Caller(const CommandContext& context, const Request& request);

  [[nodiscard]] std::string absolute(const std::string& path) const;

  Account account;
  /// As in envd, file calls have root's rights, but only where the agent can get those itself.
  Account file_account;
  std::string folder;
};

/// Gives a POST route that takes the parameters of a Caller, and the stream's `timeout_ms`.
Endpoint method(std::string_view path, decltype(Endpoint::handle) handle);

}  // namespace sandboxctl::server::envd
