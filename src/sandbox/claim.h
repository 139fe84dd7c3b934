#pragma once

#include <filesystem>
#include <optional>

#include "base/uninherited_fd.h"

namespace sandboxctl::sandbox {

/// Says that a live process owns an instance. It is made before anything else of the instance, and removed
/// last. It is a locked FIFO: the lock tells other processes of the host, and the open end tells the server.
class Claim {
 public:
  static Claim make(const std::filesystem::path& path);
  /// Gives one whose owner has died. While it is held, nobody else gets it.
  static std::optional<Claim> take_over(const std::filesystem::path& path);
  /// Moves a claim that nobody holds to `path`, and holds it. Of all who try, one gets it.
  static std::optional<Claim> take_from(const std::filesystem::path& ticket,
                                        const std::filesystem::path& path);

 private:
  explicit Claim(UninheritedFd file) : file_(std::move(file)) {}

  UninheritedFd file_;
};

}  // namespace sandboxctl::sandbox
