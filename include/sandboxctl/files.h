#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sandboxctl/units.h>

namespace sandboxctl {

/// Takes the next bytes of a stream.
using Sink = std::function<void(std::string_view)>;
/// Fills some of the buffer and says how much. Zero is the end.
using Source = std::function<std::size_t(std::span<char>)>;

enum class FileType { file, directory, symlink, other };

struct FileInfo {
  std::string name{};
  FileType type = FileType::other;
  std::uint64_t size = 0;
  /// Permission bits, such as 0644.
  std::uint32_t mode = 0;
  std::uint32_t uid = 0, gid = 0;
  /// Seconds since 1970.
  std::int64_t modified = 0;
  /// Where a symlink points.
  std::string target{};
};

/// Options of the file calls. A relative path counts from the sandbox's working folder.
struct FileOptions {
  /// Whose rights the call has. Empty is the agent. For any other user, a link that the agent could
  /// have made or replaced is not followed.
  std::string user{};
  /// For write_file. By default a file keeps its mode, and a new one gets 0644.
  std::optional<std::uint32_t> mode{};
  /// For remove: also remove what a folder holds.
  bool recursive = false;
  /// For the read_file that returns a string: a larger file is refused.
  std::uint64_t max_size = 256 * MiB;
  /// Follows the agent's links for any `user`, which lets the agent steer the call to any file of that
  /// user's.
  bool trust_links = false;
};

}  // namespace sandboxctl
