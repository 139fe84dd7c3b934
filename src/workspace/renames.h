#pragma once

#include "workspace/edit.h"

namespace sandboxctl::workspace {

/// Tells whether the agent has deleted a file that it is known to have had.
bool is_deletion(const Edit& edit);

/// Pairs each added file with a deleted one of the same content. If the user has edited the old file
/// meanwhile, those edits move to the new name, as in git.
void pair_renames(Changes& changes);

}  // namespace sandboxctl::workspace
