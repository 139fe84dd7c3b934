#pragma once

// These are git's clean and smudge filters for Git LFS, for an image that has no git-lfs. Git runs them in
// the top of the work tree, from stdin to stdout. They never use the network.
namespace sandboxctl::server {

/// Stores the content as an object, and prints its pointer. A pointer or empty input passes unchanged.
void lfs_clean();

/// Prints the object that a pointer names. Other input, or a pointer with no object here, passes unchanged.
void lfs_smudge();

}  // namespace sandboxctl::server
