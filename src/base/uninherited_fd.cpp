#include "base/uninherited_fd.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <mutex>
#include <set>

namespace sandboxctl {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<int> fds;
};

Registry& registry();

// The numbers stay taken, since the child's copies of the objects will close them.
void blank_in_child() {
  const UniqueFd nothing{::eventfd(0, EFD_CLOEXEC)};
  for (const int fd : registry().fds) ::dup3(nothing.get(), fd, O_CLOEXEC);
  registry().mutex.unlock();
}

// Never destroyed: detached threads use it while the process exits.
Registry& registry() {
  static auto* const the_one = [] {  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
    ::pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); }, blank_in_child);
    return new Registry;
  }();
  return *the_one;
}

}  // namespace

UninheritedFd::UninheritedFd(UniqueFd fd) : fd_(std::move(fd)) {
  const std::scoped_lock lock{registry().mutex};
  if (fd_) registry().fds.insert(fd_.get());
}

UninheritedFd::~UninheritedFd() {
  const std::scoped_lock lock{registry().mutex};
  registry().fds.erase(fd_.get());
  fd_.reset();
}

}  // namespace sandboxctl
