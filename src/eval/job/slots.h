#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>

#include "base/alarm.h"

namespace sandboxctl::eval {

/// Limits how many trials run at once, across all jobs. Trials get their slots in the order in which they
/// asked.
class Slots {
 public:
  explicit Slots(std::size_t count) : count_(count) {}

  class Held {
   public:
    /// Waits until a slot is free or a stop is requested.
    Held(Slots& slots, const std::stop_token& stop) : slots_(slots) {
      std::unique_lock lock{slots_.mutex_};
      place_ = slots_.line_.emplace(slots_.line_.end());
      slots_.moved_.wait(lock, stop, [&] {
        return static_cast<std::size_t>(std::distance(slots_.line_.begin(), place_)) < slots_.count_;
      });
    }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() {
      const std::scoped_lock lock{slots_.mutex_};
      slots_.line_.erase(place_);
      slots_.moved_.notify_all();
    }

   private:
    Slots& slots_;
    std::list<bool>::iterator place_;
  };

 private:
  std::size_t count_;
  std::mutex mutex_;
  std::condition_variable_any moved_;
  std::list<bool> line_;
};

}  // namespace sandboxctl::eval
