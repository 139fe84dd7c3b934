#pragma once

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>

namespace sandboxctl {

using Clock = std::chrono::steady_clock;

class Deadline {
 public:
  explicit Deadline(Clock::duration from_now) : at_(Clock::now() + from_now) {}

  [[nodiscard]] bool passed() const { return Clock::now() >= at_; }
  [[nodiscard]] std::chrono::milliseconds remaining() const {
    return std::chrono::ceil<std::chrono::milliseconds>(std::max(at_ - Clock::now(), Clock::duration{}));
  }
  /// Gives the remaining time as a timeout for poll().
  [[nodiscard]] int poll_timeout() const {
    return static_cast<int>(std::min<std::int64_t>(remaining().count(), std::numeric_limits<int>::max()));
  }

 private:
  Clock::time_point at_;
};

/// Calls `done` at once and then at growing intervals, for a condition with no event to wait on. Gives false
/// if the deadline passes before `done` gives true.
template <typename Condition>
bool poll_until(const Deadline& deadline, const Condition& done) {
  using std::chrono::milliseconds;
  for (milliseconds pause{1}; !done(); pause = std::min(pause * 2, milliseconds{50})) {
    if (deadline.passed()) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace sandboxctl
