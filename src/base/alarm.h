#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

namespace sandboxctl {

/// Sleeps for `time`. Gives false if a stop was requested first.
bool pause_for(std::chrono::milliseconds time, const std::stop_token& stop);

/// Throws Cancelled if a stop has been requested.
void throw_if_cancelled(const std::stop_token& stop);

/// Provides a stop token that is triggered by an outer token, by a timeout, or by stop().
class Alarm {
 public:
  explicit Alarm(const std::stop_token& outer, std::optional<std::chrono::milliseconds> time = {});

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }
  void stop() { source_.request_stop(); }
  /// Tells whether the timeout caused the stop.
  [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }

 private:
  std::stop_source source_;
  std::atomic<bool> has_timed_out_ = false;
  std::stop_callback<std::function<void()>> follower_;
  std::jthread timer_;
};

}  // namespace sandboxctl
