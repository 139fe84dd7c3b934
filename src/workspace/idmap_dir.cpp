#include "workspace/idmap_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "base/rollback.h"
#include "base/uninherited_fd.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

constexpr auto all_idmap_dirs = "/run/sandboxctl/stage";
constexpr int idmap_dir_flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

// The watcher runs this too, so nothing here allocates: other threads may have held locks when it began.
void unmount_point(std::string_view idmap_dir, std::string_view name) noexcept {
  std::array<char, PATH_MAX> point{};
  if (name == "." || name == ".." || idmap_dir.size() + name.size() + 2 > point.size()) return;
  idmap_dir.copy(point.data(), idmap_dir.size());
  point[idmap_dir.size()] = '/';
  name.copy(&point[idmap_dir.size() + 1], name.size());
  while (::umount2(point.data(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) continue;
  if (::rmdir(point.data()) < 0) ::unlink(point.data());
}

void unmount_points(int folder, const fs::path& idmap_dir) noexcept {
  alignas(dirent64) std::array<char, 4096> entries{};
  ::lseek(folder, 0, SEEK_SET);
  for (ssize_t size = 0; (size = ::getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      unmount_point(idmap_dir.native(), static_cast<const char*>(entry->d_name));
      at += entry->d_reclen;
    }
  }
}

void remove_idmap_dir(int folder, const fs::path& idmap_dir) noexcept {
  unmount_points(folder, idmap_dir);
  ::rmdir(idmap_dir.c_str());
}

// Whoever had the lock before may have removed the folder, and another may have its name by now.
bool lock_live_idmap_dir(int folder, int flags) noexcept {
  struct stat status{};
  return TEMP_FAILURE_RETRY(::flock(folder, LOCK_EX | flags)) == 0 && ::fstat(folder, &status) == 0 &&
         status.st_nlink > 0;
}

UniqueFd make_locked_idmap_dir(const fs::path& idmap_dir) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    for (const auto& folder : {idmap_dir.parent_path().parent_path(), idmap_dir.parent_path(), idmap_dir}) {
      if (::mkdir(folder.c_str(), 0700) < 0 && errno != EEXIST) fail_errno("make " + folder.string());
    }
    UniqueFd folder{::open(idmap_dir.c_str(), idmap_dir_flags)};
    if (folder && lock_live_idmap_dir(folder.get(), 0)) return folder;
  }
  fail(ErrorCode::io_error, "cannot lock " + idmap_dir.string(), "check that it is a folder, and try again");
}

// It keeps no other descriptor, since the closing of some tells others that the holder has died.
[[noreturn]] void watch_idmap_dir(int holder_lives, int folder, const fs::path& idmap_dir) noexcept {
  ::setsid();
  const auto [low, high] = std::minmax({static_cast<unsigned>(holder_lives), static_cast<unsigned>(folder)});
  if (low > 0) ::close_range(0, low - 1, 0);
  ::close_range(low + 1, high - 1, 0);
  ::close_range(high + 1, UINT_MAX, 0);
  char nothing = 0;
  TEMP_FAILURE_RETRY(::read(holder_lives, &nothing, 1));
  remove_idmap_dir(folder, idmap_dir);
  ::_exit(0);
}

// The holder and its watcher share one lock, so an idmap directory is abandoned only when both have gone.
class HeldIdmapDir {
 public:
  explicit HeldIdmapDir(fs::path idmap_dir, Pipe pipe = make_pipe())
      : idmap_dir_(std::move(idmap_dir)),
        lives_(std::move(pipe.write)),
        folder_(make_locked_idmap_dir(idmap_dir_)) {
    unmount_points(folder_.get(), idmap_dir_);
    // The watcher is born with all signals blocked, so that one for the whole group or service spares it.
    sigset_t all, before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const Rollback unblock{[&] { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }};
    watcher_ = static_cast<pid_t>(
        check(::syscall(SYS_clone, SIGCHLD, nullptr, nullptr, nullptr, nullptr), "start a process"));
    if (watcher_ == 0) watch_idmap_dir(pipe.read.get(), folder_.get(), idmap_dir_);
  }
  HeldIdmapDir(const HeldIdmapDir&) = delete;
  HeldIdmapDir& operator=(const HeldIdmapDir&) = delete;

  ~HeldIdmapDir() {
    if (holder_ != ::getpid()) return;
    remove_idmap_dir(folder_.get(), idmap_dir_);
    ::kill(watcher_, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(watcher_, nullptr, 0));
  }

 private:
  fs::path idmap_dir_;
  UninheritedFd lives_, folder_;
  pid_t holder_ = ::getpid(), watcher_ = -1;
};

class HeldIdmapDirs {
 public:
  static HeldIdmapDirs& instance() {
    // It is never destroyed, since another thread may be starting a sandbox while the process exits.
    static auto* const all = new HeldIdmapDirs;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
    return *all;
  }

  std::unique_ptr<HeldIdmapDir> take(const fs::path& idmap_dir) {
    const std::scoped_lock lock{mutex_};
    auto node = held_.extract(idmap_dir);
    return node ? std::move(node.mapped()) : nullptr;
  }

  void put(const fs::path& idmap_dir, std::unique_ptr<HeldIdmapDir> held) {
    const std::scoped_lock lock{mutex_};
    held_[idmap_dir] = std::move(held);
  }

 private:
  std::mutex mutex_;
  std::map<fs::path, std::unique_ptr<HeldIdmapDir>> held_;
};

void clear_if_abandoned(const fs::path& idmap_dir) noexcept {
  const UniqueFd folder{::open(idmap_dir.c_str(), idmap_dir_flags)};
  if (folder && lock_live_idmap_dir(folder.get(), LOCK_NB)) remove_idmap_dir(folder.get(), idmap_dir);
}

}  // namespace

fs::path idmap_dir_of(const std::string& instance) { return fs::path{all_idmap_dirs} / instance; }

void hold_idmap_dir(const fs::path& idmap_dir) {
  auto held = HeldIdmapDirs::instance().take(idmap_dir);
  HeldIdmapDirs::instance().put(idmap_dir,
                                held ? std::move(held) : std::make_unique<HeldIdmapDir>(idmap_dir));
}

void clear_idmap_dir(const fs::path& idmap_dir) noexcept {
  if (!HeldIdmapDirs::instance().take(idmap_dir)) clear_if_abandoned(idmap_dir);
}

void clear_abandoned_idmap_dirs() noexcept {
  std::error_code missing;
  for (fs::directory_iterator idmap_dir{all_idmap_dirs, missing}, end; idmap_dir != end;
       idmap_dir.increment(missing)) {
    clear_if_abandoned(idmap_dir->path());
  }
}

}  // namespace sandboxctl::workspace
