#pragma once

#include <filesystem>

#include "workspace/git/agent_repository.h"

namespace sandboxctl::workspace {

/// Gives the ids of the LFS objects that the blobs between `known` and `tips` point to.
ObjectIds needed_lfs_objects(const AgentRepository& agent, const Git& git, const ObjectIds& tips,
                             const ObjectIds& known);

/// Copies the LFS objects that are missing from `store`, a folder such as .git/lfs. Each is checked against
/// its id, and synced. An object that the agent never had is skipped.
void copy_lfs_objects(const AgentRepository& agent, const ObjectIds& ids, const std::filesystem::path& store);

}  // namespace sandboxctl::workspace
