#pragma once

#include "lifecycle/checkpoint/store.h"
#include "lifecycle/locked_sandbox.h"

// Git work can be read only through a sandbox's server. So what a rollback replaces is bundled at once, in
// case the sandbox is removed without ever returning to it.
namespace sandboxctl::lifecycle {

/// Puts bundles of the unfetched git work beside `now`, the sandbox's present state, unless `target` has all
/// its objects. A repository that cannot be read gives only a warning, since a rollback is the cure for that.
void bundle_replaced_commits(LockedSandbox& box, const Checkpoint& now, const Checkpoint& target);

/// Moves the checkpoint's bundles that the user still lacks to paths that begin with `stem`, and gives those.
std::vector<std::filesystem::path> keep_bundles(const Checkpoint& checkpoint,
                                                const std::function<std::string()>& stem);

}  // namespace sandboxctl::lifecycle
