#include "base/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace sandboxctl {
namespace {

struct CloseStream {
  void operator()(DIR* stream) const { ::closedir(stream); }
};

[[noreturn]] void fail_on(std::string_view action, const std::string& name, int number = errno) {
  fail_errno(std::string{action} + " " + in_quotes(printable(name)), number);
}

UniqueFd open_at(int folder, const std::string& name, int flags) {
  UniqueFd file{::openat(folder, name.c_str(), flags | O_RDONLY | O_NOFOLLOW | O_CLOEXEC)};
  if (!file && errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENXIO) fail_on("open", name);
  return file;
}

// Gives false for a folder that still holds something.
bool remove_name(int folder, const std::string& name) {
  if (::unlinkat(folder, name.c_str(), 0) == 0 || errno == ENOENT) return true;
  if (errno == EISDIR && ::unlinkat(folder, name.c_str(), AT_REMOVEDIR) == 0) return true;
  if (errno != ENOTEMPTY) fail_on("remove", name);
  return false;
}

}  // namespace

std::vector<FolderEntry> read_folder(int folder) {
  auto own = open_at(folder, ".", O_DIRECTORY);
  if (!own) return {};
  const std::unique_ptr<DIR, CloseStream> stream{::fdopendir(own.release())};
  if (!stream) fail_errno("read a folder");
  std::vector<FolderEntry> entries;
  while (true) {
    errno = 0;
    const auto* entry = ::readdir(stream.get());
    if (entry == nullptr) break;
    std::string name = static_cast<const char*>(entry->d_name);
    if (name == "." || name == "..") continue;
    const auto status = entry->d_type == DT_UNKNOWN ? status_at(folder, name) : std::nullopt;
    entries.push_back({std::move(name), status ? S_ISDIR(status->st_mode) : entry->d_type == DT_DIR});
  }
  if (errno != 0) fail_errno("read a folder");
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

UniqueFd open_folder_at(int folder, const std::string& name) { return open_at(folder, name, O_DIRECTORY); }

UniqueFd open_regular_at(int folder, const std::string& name) {
  auto file = open_at(folder, name, O_NONBLOCK | O_NOCTTY);
  if (file && !S_ISREG(status_of(file.get()).st_mode)) file.reset();
  return file;
}

std::optional<struct stat> status_at(int folder, const std::string& name) {
  struct stat status{};
  if (::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) return status;
  if (errno != ENOENT) fail_on("look at", name);
  return std::nullopt;
}

struct stat status_of(int file) {
  struct stat status{};
  check(::fstat(file, &status), "look at a file");
  return status;
}

std::string read_link_at(int folder, const std::string& name) {
  std::string target(PATH_MAX, '\0');
  const auto size = ::readlinkat(folder, name.c_str(), target.data(), target.size());
  if (size < 0) fail_on("read the link", name);
  return target.substr(0, static_cast<std::size_t>(size));
}

bool is_mount_point(int folder, const std::string& name) {
  struct statx status{};
  return ::statx(folder, name.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

// It climbs back through `..` and holds one folder open, so depth costs neither descriptors nor stack.
void remove_tree_at(int folder, const std::string& name,
                    const std::function<void(int, const std::string&)>& before_removal) {
  struct Level {
    ino_t inode;
    std::vector<FolderEntry> left;
  };
  auto here = duplicate(folder);
  std::vector<Level> levels{{status_of(folder).st_ino, {{name}}}};
  while (!levels.front().left.empty()) {
    auto& left = levels.back().left;
    if (before_removal && !left.empty()) before_removal(here.get(), left.back().name);
    if (left.empty()) {
      levels.pop_back();
      here = open_at(here.get(), "..", O_PATH);
      if (status_of(here.get()).st_ino != levels.back().inode) fail_on("remove", name, EBUSY);
    } else if (remove_name(here.get(), left.back().name)) {
      left.pop_back();
    } else {
      here = open_at(here.get(), left.back().name, O_PATH | O_DIRECTORY);
      const auto inode = status_of(here.get()).st_ino;
      ::chmod(path_of(here.get()).c_str(), S_IRWXU);
      levels.push_back({inode, read_folder(here.get())});
      if (levels.back().left.empty()) fail_on("remove", name, EBUSY);
    }
  }
}

void remove_tree(const std::string& path) {
  if (const auto parent = open_at(AT_FDCWD, parent_path(path) + "/", O_PATH))
    remove_tree_at(parent.get(), last_name(path));
}

void make_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) < 0 && errno != EEXIST) fail_errno("make " + path);
}

std::string file_identity(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) < 0) return {};
  return std::string{trim(read_whole_file("/proc/sys/kernel/random/boot_id").value_or(""))} + ":" +
         std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino);
}

std::string child_path(std::string_view folder, std::string_view name) {
  return std::string{folder}.append(folder.empty() || name.empty() ? "" : "/").append(name);
}

std::string parent_path(std::string_view path) {
  const auto slash = path.rfind('/');
  return std::string{path.substr(0, slash == std::string_view::npos ? 0 : slash)};
}

std::string last_name(std::string_view path) { return std::string{path.substr(path.rfind('/') + 1)}; }

bool is_at_or_below(std::string_view path, std::string_view folder) {
  return folder.empty() ||
         (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

}  // namespace sandboxctl
