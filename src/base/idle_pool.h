#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace sandboxctl {

/// Holds idle connections for reuse. It is safe to use from several threads.
template <typename Connection>
class IdlePool {
 public:
  /// Gives null if the pool is empty.
  std::unique_ptr<Connection> take() {
    const std::scoped_lock lock{mutex_};
    if (idle_.empty()) return nullptr;
    auto connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void give_back(std::unique_ptr<Connection> connection) {
    const std::scoped_lock lock{mutex_};
    if (idle_.size() < max_idle) idle_.push_back(std::move(connection));
  }

 private:
  static constexpr std::size_t max_idle = 16;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace sandboxctl
