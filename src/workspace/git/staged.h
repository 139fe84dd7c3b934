#pragma once

#include <optional>
#include <string>

#include "workspace/git/agent_repository.h"

// Staged content is work if it is neither in a commit nor the same as the work tree's file. Each `folder` is
// one of AgentRefs::heads.
namespace sandboxctl::workspace {

/// Reads no objects from the sandbox, so it gives false if the host lacks HEAD, which then counts as work
/// itself. An index that git cannot read counts as work.
bool has_staged_work(AgentRepository& agent, const std::string& folder);

/// Commits the index in the quarantine, if the index holds work. The same index gives the same commit.
std::optional<Tip> commit_staged_work(AgentRepository& agent, const std::string& folder);

}  // namespace sandboxctl::workspace
