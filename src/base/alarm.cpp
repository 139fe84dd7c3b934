#include "base/alarm.h"

#include <condition_variable>

#include <sandboxctl/error.h>

namespace sandboxctl {

bool pause_for(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

void throw_if_cancelled(const std::stop_token& stop) {
  if (stop.stop_requested()) fail(ErrorCode::cancelled, "interrupted");
}

Alarm::Alarm(const std::stop_token& outer, std::optional<std::chrono::milliseconds> time)
    : follower_(outer, [this] { stop(); }) {
  if (!time) return;
  timer_ = std::jthread{[this, time = *time](const std::stop_token& dropped) {
    if (!pause_for(time, dropped) || source_.stop_requested()) return;
    has_timed_out_ = true;
    stop();
  }};
}

}  // namespace sandboxctl
