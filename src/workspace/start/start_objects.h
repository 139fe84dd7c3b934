#pragma once

#include <filesystem>
#include <string>

#include "workspace/start/file_copies.h"
#include "workspace/start/git_source.h"

// These functions give a snapshot its own objects, so that nothing the user does later can remove one.
namespace sandboxctl::workspace {

/// Takes all of the repository's own objects, as hard links where possible.
void link_objects(const GitSource& source, const std::filesystem::path& snapshot, const LinkRules& rules);
void link_lfs_objects(const GitSource& source, const std::filesystem::path& snapshot, const LinkRules& rules);

/// Lets git in the snapshot read all that the repository can, until pack_reachable_objects().
void borrow_objects(const GitSource& source, const std::filesystem::path& snapshot);
/// Takes only what the snapshot's refs, logs and index reach, and the commits in `more`, one to a line. Their
/// LFS objects come too.
void pack_reachable_objects(const GitSource& source, const std::filesystem::path& snapshot,
                            const std::string& more, const LinkRules& rules);

}  // namespace sandboxctl::workspace
