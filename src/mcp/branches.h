#pragma once

#include <list>

#include "tools.h"

namespace sandboxctl::mcp {

/// These are the sandboxes that the model can reach: the one that it was given, and the forks that it has
/// made. The forks end with this object, and their work is saved.
class Branches {
 public:
  explicit Branches(Sandbox& given) : given_(given) {}

  /// An empty name is the given sandbox.
  Sandbox& find(const std::string& name);
  /// Runs one of the tools for checkpoints and forks.
  ToolReply call(const ToolCall& call, const std::stop_token& stop);

 private:
  ToolReply fork(const ToolCall& call, const std::stop_token& stop);

  Sandbox& given_;
  std::list<Sandbox> forks_;
};

}  // namespace sandboxctl::mcp
