#pragma once

#include "base/fd.h"

namespace sandboxctl {

/// Holds a descriptor whose closing tells others that this process has died. Close-on-exec does not cover a
/// child that only forks, so in such a child the descriptor is replaced with a dummy.
class UninheritedFd {
 public:
  explicit UninheritedFd(UniqueFd fd);
  UninheritedFd(UninheritedFd&&) noexcept = default;
  UninheritedFd& operator=(UninheritedFd&&) = delete;
  ~UninheritedFd();

  explicit operator bool() const { return static_cast<bool>(fd_); }
  [[nodiscard]] int get() const { return fd_.get(); }

 private:
  UniqueFd fd_;
};

}  // namespace sandboxctl
