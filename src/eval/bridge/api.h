#pragma once

#include <list>

#include "eval/bridge/http_server.h"
#include "eval/bridge/shells.h"

namespace sandboxctl::eval {

/// A caller is whoever holds one token. A request has access only to its own caller's state.
struct Caller {
  Caller(BridgeState& bridge, const std::string& its_name, const std::string& token, const fs::path& uploads);

  const std::string name, token_sha256;
  const fs::path uploads_folder;
  Queue queue;
  Shells shells;
  std::atomic<std::size_t> requests = 0;
};

/// Answers a request as docs/bridge.openapi.yaml specifies.
HttpReply answer(BridgeState& bridge, std::list<Caller>& callers, const HttpRequest& request);

}  // namespace sandboxctl::eval
