#pragma once

#include "serve/server.h"

namespace sandboxctl::serve {

struct Destination {
  std::string id{};
  std::uint16_t port = 0;
};

/// Passes a request on to a port of a sandbox, and its reply back. A WebSocket passes too.
Task<Reply> serve_port(Server& server, Call& call, Destination destination);

/// Throws sandbox_dead, in the words that tell E2B's SDKs that a sandbox does not run.
[[noreturn]] void fail_as_not_running();

/// Resumes the sandbox if a request may do that, and runs `task` with it. If it turns out not to run, this
/// fails as above.
Task<> use_sandbox(Server& server, ServedPointer box, bool may_resume, std::function<Task<>()> task);

}  // namespace sandboxctl::serve
