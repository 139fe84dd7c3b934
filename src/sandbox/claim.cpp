#include "sandbox/claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/folder.h"

namespace sandboxctl::sandbox {

// A sweep may remove it before it is locked. Where a FIFO cannot be made, a plain file serves as the lock,
// and the server asks for a lease.
Claim Claim::make(const std::filesystem::path& path) {
  while (true) {
    ::mkfifo(path.c_str(), 0600);
    UninheritedFd file{open_file(path, O_RDWR | O_CREAT, 0600)};
    check(TEMP_FAILURE_RETRY(::flock(file.get(), LOCK_EX)), "lock " + path.string());
    if (status_of(file.get()).st_nlink > 0) return Claim{std::move(file)};
  }
}

// Its last holder may have removed or moved it since it was opened.
std::optional<Claim> Claim::take_over(const std::filesystem::path& path) {
  UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) < 0) return {};
  const auto named = status_at(AT_FDCWD, path);
  if (!named || named->st_ino != status_of(file.get()).st_ino) return {};
  return Claim{UninheritedFd{std::move(file)}};
}

std::optional<Claim> Claim::take_from(const std::filesystem::path& ticket,
                                      const std::filesystem::path& path) {
  UniqueFd opened{::open(ticket.c_str(), O_RDWR | O_CLOEXEC)};
  if (!opened) return {};
  UninheritedFd file{std::move(opened)};
  if (::flock(file.get(), LOCK_EX | LOCK_NB) < 0 || ::rename(ticket.c_str(), path.c_str()) < 0) return {};
  return Claim{std::move(file)};
}

}  // namespace sandboxctl::sandbox
