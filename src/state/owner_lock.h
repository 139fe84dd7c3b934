#pragma once

#include <filesystem>
#include <optional>

#include "base/uninherited_fd.h"

namespace sandboxctl::state {

/// The lock says that a live process owns an instance. It is made before anything else of the instance, and
/// removed last. It is a locked FIFO: other processes of the host see the lock, and the server sees the open
/// end.
class OwnerLock {
 public:
  static OwnerLock make(const std::filesystem::path& path);
  /// Takes a lock whose owner has died. While it is held, nobody else gets it.
  static std::optional<OwnerLock> take_over(const std::filesystem::path& path);
  /// Says whether the lock exists and nobody holds it. Concurrent callers do not mistake each other for its
  /// holder.
  static bool is_abandoned(const std::filesystem::path& path);
  /// Moves a lock that nobody holds from a pool's slot to `path`, and holds it. Of all who try, one gets it.
  static std::optional<OwnerLock> take_from(const std::filesystem::path& slot,
                                            const std::filesystem::path& path);

 private:
  explicit OwnerLock(UninheritedFd file) : file_(std::move(file)) {}

  UninheritedFd file_;
};

}  // namespace sandboxctl::state
