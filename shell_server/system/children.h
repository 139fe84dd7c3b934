#pragma once

#include <sys/types.h>

#include <functional>
#include <unordered_map>

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Does the duties of PID 1: it reaps every child, orphans included, and stops the loop on SIGTERM.
class Children {
 public:
  /// The callback gets a waitpid status each time the child stops, and once more when it ends.
  using OnChange = std::function<void(int status)>;

  explicit Children(EventLoop& loop);

  void watch(pid_t child, OnChange on_change) { watched_[child] = std::move(on_change); }
  [[nodiscard]] std::size_t count() const { return watched_.size(); }
  void forget(pid_t child) { watched_.erase(child); }

 private:
  void take_signals();
  void reap();

  EventLoop& loop_;
  UniqueFd signals_;
  Watch readable_;
  std::unordered_map<pid_t, OnChange> watched_;
};

}  // namespace sandboxctl::server
