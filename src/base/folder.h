#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

// These functions are safe in folders that someone else can change. Each takes one name in an open folder,
// and none follows a link.
namespace sandboxctl {

struct FolderEntry {
  std::string name;
  bool is_folder = false;
};

/// Gives the entries sorted by name.
std::vector<FolderEntry> read_folder(int folder);

/// Gives no descriptor if the name is missing, or is not a folder.
UniqueFd open_folder_at(int folder, const std::string& name);
/// Gives no descriptor if the name is missing, or is not a regular file.
UniqueFd open_regular_at(int folder, const std::string& name);
std::optional<struct stat> status_at(int folder, const std::string& name);
struct stat status_of(int file);
std::string read_link_at(int folder, const std::string& name);
bool is_mount_point(int folder, const std::string& name);

/// Removes a name and all below it, at any depth and whatever the modes. A missing name is no error.
/// `before_removal` is called for each name, with the folder that holds it.
void remove_tree_at(int folder, const std::string& name,
                    const std::function<void(int, const std::string&)>& before_removal = {});

/// These two are for our own folders. The first takes a path whose parent may be missing. The second makes a
/// private folder, unless there is one.
void remove_tree(const std::string& path);
void make_folder(const std::string& path);

/// Gives an id that is unique to a file on the running kernel, wherever the file is mounted. The id is empty
/// if the file is missing.
std::string file_identity(const std::string& path);

// These four take relative paths with no `.` or `..`. The empty path is the top folder.
std::string child_path(std::string_view folder, std::string_view name);
std::string parent_path(std::string_view path);
std::string last_name(std::string_view path);
bool is_at_or_below(std::string_view path, std::string_view folder);

}  // namespace sandboxctl
