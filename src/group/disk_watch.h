#pragma once

#include <mutex>
#include <thread>

#include "group/service_container.h"

namespace sandboxctl::group {

/// The watch measures what some containers write. Most storage drivers cannot cap that.
///
/// The engine's count can take seconds. It is asked once its disk has filled by enough to pass the limit, and
/// now and then in any case, since it is the containers that say how full the disk is.
class DiskWatch {
 public:
  /// `on_excess` is called on any thread, with the limit.
  DiskWatch(std::shared_ptr<backend::Backend> backend, std::uint64_t limit,
            std::function<void(std::uint64_t)> on_excess);

  void add(const ServiceContainer& container);
  /// Measures the disk usage now. The watch's own thread does this about once a second.
  void check(const std::stop_token& stop);

 private:
  struct Watched {
    std::string id;
    std::shared_ptr<client::Client> server;
    Words mounts;
  };

  /// Gives the bytes in the mounts, which the engine does not count, and notes how much the disk has filled.
  std::uint64_t look_inside(const std::stop_token& stop);

  std::shared_ptr<backend::Backend> backend_;
  std::uint64_t limit_;
  std::function<void(std::uint64_t)> on_excess_;
  std::mutex mutex_;
  std::vector<Watched> watched_;
  Words volumes_;
  std::optional<std::uint64_t> whole_disk_;
  /// These are the engine's last count, and the most that can have been added since.
  std::uint64_t counted_ = 0, growth_ = 0;
  Clock::time_point counted_at_ = Clock::now();
  std::jthread thread_;
};

}  // namespace sandboxctl::group
