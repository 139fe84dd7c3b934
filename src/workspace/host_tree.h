#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/fd.h"

namespace sandboxctl::workspace {

/// A time is in nanoseconds since 1970.
using Time = std::int64_t;

Time now();
/// Gives a time before that of any file changed from now on, although file times advance only in ticks.
Time last_tick();
/// Gives when a file was last written, moved or given another mode. Unlike the mtime, no program can set it.
Time change_time(const struct stat& status);

/// Identifies a file or link as git does, by mode and blob id. The default value means no file.
struct Version {
  static constexpr std::uint32_t plain = 0100644, executable = 0100755, link = 0120000;

  std::uint32_t mode = 0;
  /// This is the blob's id in hex.
  std::string id{};

  explicit operator bool() const { return mode != 0; }
  bool operator==(const Version&) const = default;
};

/// Converts an `st_mode` to git's mode. Gives zero for a file type that git cannot hold.
std::uint32_t git_mode(mode_t mode);

/// Reads the user's folder. Paths are relative to it, and no link within a path is ever followed.
class HostTree {
 public:
  explicit HostTree(std::filesystem::path root);
  /// Stands for a folder that has gone, and reads the folder `empty` in its place.
  static HostTree missing(std::filesystem::path root, const std::filesystem::path& empty);

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] bool is_missing() const { return is_missing_; }

  /// Gives no descriptor unless every part is a folder.
  [[nodiscard]] UniqueFd folder(const std::string& path) const;
  [[nodiscard]] std::optional<struct stat> status(const std::string& path) const;
  [[nodiscard]] Version version(const std::string& path) const;
  /// Gives a file's bytes, or a link's target.
  [[nodiscard]] std::string content(const std::string& path) const;
  /// Gives the change_time() of a file or link, and zero for anything else.
  [[nodiscard]] Time leaf_time(const std::string& path) const;
  [[nodiscard]] std::uint64_t size(const std::string& path) const;
  /// Gives the files and links at or below `path`, except those in a `.git` or on another mount.
  [[nodiscard]] std::vector<std::string> leaves(const std::string& path) const;
  /// Gives the files and links above or below `path`, which must be removed before a file can be made there.
  [[nodiscard]] std::set<std::string> obstacles(const std::string& path) const;

 private:
  std::filesystem::path root_;
  UniqueFd top_;
  bool is_missing_ = false;
};

/// Tells whether any part of the path is `.git`, in any spelling that some file system treats as that name.
bool is_git_path(std::string_view path);

/// Gives no descriptor unless each part of `path` is a folder.
UniqueFd open_folder_below(int folder, std::string_view path);

}  // namespace sandboxctl::workspace
