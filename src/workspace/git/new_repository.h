#pragma once

#include <functional>

#include "workspace/git/agent_repository.h"

namespace sandboxctl::workspace {

/// Creates on the host a repository that only the sandbox has, with the agent's branches, tags and HEAD, and
/// a matching index. `fill` adds the objects. The `.git` appears atomically, and replaces nothing.
void create_repository(AgentRepository& agent, const std::function<void(const UserRepository&)>& fill);

}  // namespace sandboxctl::workspace
