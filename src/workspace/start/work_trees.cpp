#include "workspace/start/work_trees.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <sandboxctl/error.h>

#include "base/alarm.h"
#include "base/folder.h"
#include "workspace/host_tree.h"

namespace sandboxctl::workspace {
namespace {

// Some tools leave an empty one, which git takes for none.
bool has_git_entry(int folder) {
  const auto status = status_at(folder, ".git");
  if (!status) return false;
  if (!S_ISDIR(status->st_mode)) return status->st_size > 0;
  if (::faccessat(folder, ".git", R_OK | X_OK, AT_EACCESS) < 0) return true;
  const auto inner = open_folder_at(folder, ".git");
  return inner && !read_folder(inner.get()).empty();
}

bool counts_subfolders_in_links(int folder) {
  struct statfs system{};
  return ::fstatfs(folder, &system) == 0 &&
         (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
          system.f_type == TMPFS_MAGIC);
}

class WorkTreeSearch {
 public:
  WorkTreeSearch(const Tracked& tracked, int top, const std::stop_token& stop)
      : tracked_(tracked), stop_(stop), can_trust_links_(counts_subfolders_in_links(top)) {}

  void search(int folder, const std::string& path, std::size_t depth) {
    throw_if_cancelled(stop_);
    if (has_git_entry(folder) && !tracked_.covers(child_path(path, ".git"))) found.push_back(path);
    if (depth >= tree::deepest) return;
    for (const auto& entry : read_folder(folder)) {
      if (entry.is_folder && entry.name != ".git") enter(folder, child_path(path, entry.name), depth + 1);
    }
  }

  std::vector<std::string> found;

 private:
  // This spares opening most folders of a large tree.
  [[nodiscard]] bool is_plain_leaf(int parent, const std::string& name) const {
    constexpr int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
    struct statx status{};
    return can_trust_links_ && ::statx(parent, name.c_str(), flags, STATX_NLINK, &status) == 0 &&
           status.stx_nlink == 2 && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0 &&
           ::statx(parent, (name + "/.git").c_str(), flags, 0, &status) < 0;
  }

  void enter(int parent, const std::string& path, std::size_t depth) {
    const auto name = last_name(path);
    if (tracked_.covers(path) || is_plain_leaf(parent, name) || is_mount_point(parent, name)) return;
    try {
      if (const auto folder = open_folder_at(parent, name)) search(folder.get(), path, depth);
    } catch (const FileError& error) {
      // The agent cannot enter another user's folder either.
      if (error.code() != ErrorCode::permission_denied) throw;
    }
  }

  const Tracked& tracked_;
  const std::stop_token& stop_;
  /// The search stays on one file system.
  bool can_trust_links_;
};

}  // namespace

std::vector<std::string> find_work_trees(const Tracked& tracked, const std::stop_token& stop) {
  const auto top = HostTree{tracked.mount.host}.folder("");
  WorkTreeSearch search{tracked, top.get(), stop};
  search.search(top.get(), "", 0);
  return std::move(search.found);
}

}  // namespace sandboxctl::workspace
