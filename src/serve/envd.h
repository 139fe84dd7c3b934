#pragma once

#include "serve/server.h"

// These functions serve the routes of envd, E2B's program inside a sandbox, by passing them on to our own
// server there.
namespace sandboxctl::serve {

/// Checks the call's token or signature. With an empty `id`, a signature says which sandbox is meant.
Task<Reply> serve_envd(Server& server, Call& call, std::string id);

/// Says as whom and where a call acts. Each part may be empty, for the default of the sandbox.
struct GuestContext {
  std::shared_ptr<Guest> guest{};
  std::string user{}, folder{};
  /// These two are for a command that gives none of its own.
  std::string cwd{};
  Environment env{};
};

/// Passes on a call of Connect's, such as `/process.Process/Start`, and sends the reply.
Task<> relay_method(Call& call, GuestContext context, std::string path);

}  // namespace sandboxctl::serve
