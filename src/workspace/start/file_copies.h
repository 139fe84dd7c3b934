#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/fd.h"

// These functions copy from a git folder that an agent may once have written to, so they follow no link. All
// that they create is world-readable whatever the umask, since the state folder around it is private.
namespace sandboxctl::workspace {

/// Gives nothing unless `path` is a regular file.
std::optional<std::string> read_below(int folder, std::string_view path);

/// Also makes the missing parents.
void make_readable_folder(const std::filesystem::path& path);
void write_readable_file(const std::filesystem::path& path, std::string_view content);

struct LinkRules {
  /// A file that this user could not read is copied, since a link shares its mode with the user's file.
  std::optional<uid_t> reader{};
  std::stop_token stop{};
};

/// Preserves the modification time. Gives false unless `name` is a regular file.
bool copy_regular(int folder, const std::string& name, const std::filesystem::path& to,
                  const std::stop_token& stop = {});
/// Gives false unless `name` is a regular file. An existing file at `to` is kept.
bool link_or_copy(int folder, const std::string& name, const std::filesystem::path& to,
                  const LinkRules& rules = {});
/// Links or copies every file below `folder`. Gives false if a file vanished meanwhile.
bool link_tree(int folder, const std::filesystem::path& to, const LinkRules& rules = {});

}  // namespace sandboxctl::workspace
