#include "state/owner_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/folder.h"
#include "base/process.h"

namespace sandboxctl::state {
namespace {

// Each sandbox takes two or three descriptors. A program with few sandboxes keeps the limit that it has.
void make_room_beside(int descriptor) {
  if (descriptor >= 512) allow_many_descriptors();
}

}  // namespace

// A sweep may remove it before it is locked. Where a FIFO cannot be made, a plain file serves as the lock,
// and the server asks for a lease.
OwnerLock OwnerLock::make(const std::filesystem::path& path) {
  while (true) {
    ::mkfifo(path.c_str(), 0600);
    UninheritedFd file{open_file(path, O_RDWR | O_CREAT, 0600)};
    make_room_beside(file.get());
    check(TEMP_FAILURE_RETRY(::flock(file.get(), LOCK_EX)), "lock " + path.string());
    if (status_of(file.get()).st_nlink > 0) return OwnerLock{std::move(file)};
  }
}

// Its last holder may have removed or moved it since it was opened.
std::optional<OwnerLock> OwnerLock::take_over(const std::filesystem::path& path) {
  UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) < 0) return {};
  const auto named = status_at(AT_FDCWD, path);
  if (!named || named->st_ino != status_of(file.get()).st_ino) return {};
  return OwnerLock{UninheritedFd{std::move(file)}};
}

// An owner that detaches removes the name before it lets go.
bool OwnerLock::is_abandoned(const std::filesystem::path& path) {
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  if (!file || ::flock(file.get(), LOCK_SH | LOCK_NB) < 0) return false;
  const auto named = status_at(AT_FDCWD, path);
  return named && named->st_ino == status_of(file.get()).st_ino;
}

std::optional<OwnerLock> OwnerLock::take_from(const std::filesystem::path& slot,
                                              const std::filesystem::path& path) {
  UniqueFd opened{::open(slot.c_str(), O_RDWR | O_CLOEXEC)};
  if (!opened) return {};
  UninheritedFd file{std::move(opened)};
  make_room_beside(file.get());
  if (::flock(file.get(), LOCK_EX | LOCK_NB) < 0 || ::rename(slot.c_str(), path.c_str()) < 0) return {};
  return OwnerLock{std::move(file)};
}

}  // namespace sandboxctl::state
