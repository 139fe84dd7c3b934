#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sandboxctl::server {

/// What an engine's count of a container's files misses: the size of what is in these mounts, and of the
/// files that were deleted and are still open. A path that is missing counts for nothing.
std::uint64_t disk_use(const std::vector<std::string_view>& mounts);

/// What is in use on the disk that holds the container's own files, by anyone.
std::uint64_t use_of_whole_disk();

}  // namespace sandboxctl::server
