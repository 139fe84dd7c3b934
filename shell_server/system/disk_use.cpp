#include "system/disk_use.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "tree/walker.h"

namespace sandboxctl::server {
namespace {

using FileSizes = std::map<std::pair<dev_t, ino_t>, std::uint64_t>;

// Those in memory count against that limit. A process may end at any moment.
void add_deleted_files(const std::filesystem::path& process, FileSizes& sizes) {
  std::error_code ended;
  for (std::filesystem::directory_iterator at{process / "fd", ended}, end; at != end; at.increment(ended)) {
    struct stat status{};
    struct statfs system{};
    if (!read_symlink(at->path(), ended).native().ends_with(" (deleted)") ||
        ::stat(at->path().c_str(), &status) < 0 || ::statfs(at->path().c_str(), &system) < 0)
      continue;
    if (system.f_type != TMPFS_MAGIC) sizes[{status.st_dev, status.st_ino}] = status.st_size;
  }
}

// Without CAP_SYS_PTRACE, only a process's own user and group may look at its descriptors.
std::uint64_t size_of_deleted_files() {
  FileSizes sizes;
  for (const auto& process : std::filesystem::directory_iterator{"/proc"}) {
    struct stat owner{};
    if (!parse_integer<pid_t>(process.path().filename().native()) ||
        ::stat(process.path().c_str(), &owner) < 0)
      continue;
    if (::setegid(owner.st_gid) == 0 && ::seteuid(owner.st_uid) == 0) add_deleted_files(process, sizes);
    if (::seteuid(0) < 0) break;
  }
  std::uint64_t total = 0;
  for (const auto& file : sizes) total += file.second;
  return total;
}

}  // namespace

std::uint64_t disk_use(const std::vector<std::string_view>& mounts) {
  std::uint64_t total = 0;
  for (const auto given : mounts) {
    const std::string mount{given};
    if (::access(mount.c_str(), F_OK) < 0) continue;
    tree::Walker walker{open_file("/", O_PATH).get(), mount, {.one_mount = true}};
    while (const auto found = walker.next()) total += found->entry.size;
  }
  return total + size_of_deleted_files();
}

std::uint64_t use_of_whole_disk() {
  struct statvfs disk{};
  check(::statvfs("/", &disk), "measure the disk");
  return (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
}

}  // namespace sandboxctl::server
