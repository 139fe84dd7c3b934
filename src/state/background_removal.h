#pragma once

#include <string>

namespace sandboxctl::state {

/// Removes a tree like remove_tree_at. All names are gone when it returns, but the blocks of large files are
/// freed a moment later, since that takes half a second for each gigabyte.
void remove_tree_in_background(int folder, const std::string& name);

}  // namespace sandboxctl::state
