#pragma once

#include <cstddef>

#include <sandboxctl/units.h>

// A project's files must keep within these. docs/reference/limits.md lists them for users.
namespace sandboxctl::project::limits {

inline constexpr std::size_t file_bytes = 1 * MiB;
/// This is what all files together may stand for, with their aliases, variables and `extends`.
inline constexpr std::size_t expanded_bytes = 16 * MiB;
inline constexpr std::size_t extends_depth = 16;
inline constexpr std::size_t mounts = 64, ports = 256;
inline constexpr std::size_t features = 64, feature_bytes = 64 * MiB, feature_files = 2000;

}  // namespace sandboxctl::project::limits
