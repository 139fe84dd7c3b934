#pragma once

#include <cstddef>

#include <sandboxctl/units.h>

// A Compose file must keep within these. docs/reference/limits.md lists them for users.
namespace sandboxctl::group::limits {

inline constexpr std::size_t file_bytes = 1 * MiB;
inline constexpr int nesting = 32;
inline constexpr std::size_t services = 16;
/// This limit applies to each list in the file.
inline constexpr std::size_t compose_items = 1000;

}  // namespace sandboxctl::group::limits
