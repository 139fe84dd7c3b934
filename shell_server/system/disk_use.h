#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sandboxctl::server {

/// Gives the bytes that an engine's count of a container's files misses: those in these mounts, and in
/// deleted files that are still open. A missing path counts as zero.
std::uint64_t disk_use(const std::vector<std::string_view>& mounts);

/// Gives the bytes in use, by anyone, on the disk that holds the container's own files.
std::uint64_t use_of_whole_disk();

}  // namespace sandboxctl::server
