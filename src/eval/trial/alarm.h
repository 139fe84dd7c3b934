#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

namespace sandboxctl::eval {

/// Gives false if it was stopped first.
bool pause_for(std::chrono::milliseconds time, const std::stop_token& stop);

/// Throws Cancelled if it has been asked to stop.
void heed(const std::stop_token& stop);

/// A token that stops when an outer one does, when the time is up, or on request.
class Alarm {
 public:
  explicit Alarm(const std::stop_token& outer, std::optional<std::chrono::milliseconds> time = {});

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }
  void stop() { source_.request_stop(); }
  /// Whether it was the time.
  [[nodiscard]] bool has_rung() const { return has_rung_; }

 private:
  std::stop_source source_;
  std::atomic<bool> has_rung_ = false;
  std::stop_callback<std::function<void()>> follower_;
  std::jthread timer_;
};

}  // namespace sandboxctl::eval
