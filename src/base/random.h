#pragma once

#include <string>

namespace sandboxctl {

/// Gives `bytes` random bytes from the kernel, in hex. `bytes` is at most 256.
std::string random_hex(std::size_t bytes);

}  // namespace sandboxctl
