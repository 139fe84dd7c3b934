#pragma once

#include <list>

#include "eval/bridge/http_server.h"
#include "eval/bridge/shells.h"

namespace sandboxctl::eval {

/// Whoever holds one token. A request gets nothing but its own caller.
struct Caller {
  Caller(Commons& commons, const std::string& its_name, const std::string& token, const fs::path& uploads);

  const std::string name, token_sha256;
  const fs::path uploads_folder;
  Queue queue;
  Shells shells;
  std::atomic<std::size_t> requests = 0;
};

/// Answers as docs/bridge.openapi.yaml says.
HttpReply answer(Commons& commons, std::list<Caller>& callers, const HttpRequest& request);

}  // namespace sandboxctl::eval
