#pragma once

#include <future>
#include <string>
#include <vector>

#include <sandboxctl/spec.h>

#include "client/client.h"

namespace sandboxctl::workspace {

/// Passes the user's git identity and line-ending settings to the sandbox, for repositories that the agent
/// makes or that are mounted `rw`. A sandbox with no writable mount gets none. Construct it early in the
/// start, since it reads while the engine works.
class GitDefaults {
 public:
  explicit GitDefaults(const std::vector<Mount>& mounts);

  void give(client::Client& client);

 private:
  std::future<std::string> config_;
};

}  // namespace sandboxctl::workspace
