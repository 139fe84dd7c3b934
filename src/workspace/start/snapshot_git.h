#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/subprocess.h"

// These functions run git in a snapshot. Git reads only our config there, so it runs no program of the user's
// or the agent's.
namespace sandboxctl::workspace {

/// In a git folder of ours, this file holds the attributes that come from outside the mounted folder.
inline constexpr auto outer_attributes_file = "info/outer-attributes";
/// This file is empty in a finished snapshot.
inline constexpr auto alternates_file = "objects/info/alternates";

/// Makes an empty snapshot.
void create_snapshot(const std::filesystem::path& snapshot, bool sha256);
bool uses_sha256(const std::filesystem::path& snapshot);

Subprocess snapshot_command(const std::filesystem::path& snapshot, const std::vector<std::string>& arguments);
/// Gives stdout, and throws if git fails.
std::string git_in_snapshot(const std::filesystem::path& snapshot, const std::vector<std::string>& arguments,
                            std::string_view input = {});

/// Holds a Git LFS pointer, which a repository stores in place of a large file.
struct LfsReference {
  static constexpr std::size_t largest = 1024;

  std::string id;
  std::uint64_t size = 0;

  static std::optional<LfsReference> parse(std::string_view blob);
  /// Gives the object's path within a git folder.
  [[nodiscard]] std::string path() const;
};

}  // namespace sandboxctl::workspace
