#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include <sandboxctl/error.h>

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Stops the sandbox's processes while its files are read. It uses signals, since a container cannot reach
/// its cgroup's freezer, and the engine's pause would stop the server too.
///
/// A parent is stopped before its children and continued after them, so no shell sees a job stop.
class Freezer {
 public:
  struct Waiter {
    std::function<void()> on_frozen;
    std::function<void(const Error&)> on_failure;
  };

  explicit Freezer(EventLoop& loop);

  /// Begins a freeze, which lasts until every returned handle has been dropped. One of the waiter's functions
  /// is called later.
  std::shared_ptr<void> hold(Waiter waiter);
  [[nodiscard]] bool is_held() const { return holders_ > 0; }
  /// Tells whether all processes have stopped.
  [[nodiscard]] bool is_frozen() const { return is_frozen_; }
  /// This clock stands still during a freeze, so that a freeze uses up none of a command's time.
  [[nodiscard]] Clock::time_point now() const;

  /// Exempts a worker from the freeze, since workers do the reading.
  void spare(pid_t worker) { workers_.insert(worker); }
  void forget(pid_t worker) { workers_.erase(worker); }
  /// Sends SIGCONT, at once or when the freeze ends.
  void resume(pid_t process);
  /// Runs `task` at once or when the freeze ends.
  void when_thawed(EventLoop::Task task);

 private:
  void advance();
  std::optional<pid_t> stop_next_generation();
  void thaw();

  Timer timer_;
  std::size_t holders_ = 0;
  std::uint64_t last_waiter_ = 0;
  std::map<std::uint64_t, Waiter> waiters_;
  bool is_frozen_ = false;
  Clock::time_point held_since_, waiting_since_;
  Clock::duration time_held_{}, frozen_at_{};
  std::set<pid_t> workers_, stopped_, to_resume_;
  std::vector<pid_t> stop_order_;
  std::vector<EventLoop::Task> deferred_;
};

}  // namespace sandboxctl::server
