#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include <sandboxctl/changes.h>

#include "workspace/git/agent_repository.h"

namespace sandboxctl::workspace {

struct FetchedRepository {
  std::vector<FetchedRef> refs{};
  /// The new commits change these files of Tracked::guarded.
  std::set<std::filesystem::path> guarded{};
};

/// Writes the objects first and the refs last, so that no ref exists before its objects are on the disk.
FetchedRepository fetch_repository(AgentRepository& agent, const std::string& sandbox_name);

}  // namespace sandboxctl::workspace
