#pragma once

#include <string>
#include <vector>

#include "workspace/git/merge_plan.h"
#include "workspace/mount_changes.h"

namespace sandboxctl::workspace {

/// Makes a mount's edits agree with a merge of commits. Where neither side has an uncommitted change, the
/// file becomes what the new commit has, since git also follows renames and branches, which files do not
/// show. Gives the paths that the commits change and the agent's files do not.
std::vector<std::string> follow_merge(const PlannedMerge& merge, MountChanges& mount);

}  // namespace sandboxctl::workspace
