#pragma once

#include <string>

namespace sandboxctl::layer {

/// Copies all that is in a folder to the empty folder `to`, which also gets its owner and mode. Whiteouts,
/// opaque folders and hard links stay what they are. Sockets and devices are left out.
void copy_tree(int folder, const std::string& to);

}  // namespace sandboxctl::layer
