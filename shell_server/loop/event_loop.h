#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/deadline.h"
#include "base/fd.h"

namespace sandboxctl::server {

class Watch;
class Timer;

/// The loop runs on the server's only thread. Threads count against the sandbox's process limit, and the
/// server must keep answering when a fork bomb has used that up. With no timer set, only I/O wakes it.
///
/// A callback must not destroy the object that it belongs to, but must pass it to retire().
class EventLoop {
 public:
  using Task = std::function<void()>;

  EventLoop();

  void run();
  void stop() { stopped_ = true; }

  /// Runs `task` after the current callback has returned.
  void post(Task task) { posted_.push_back(std::move(task)); }
  /// Destroys `object` after the current callback has returned.
  void retire(std::shared_ptr<void> object) {
    post([object = std::move(object)] {});
  }

 private:
  friend class Watch;
  friend class Timer;

  struct Descriptor {
    std::vector<Watch*> watches;
    std::uint32_t events = 0;
  };

  void update(int fd);
  void dispatch(int fd, std::uint32_t events);
  void run_posted();
  void run_timers();

  UniqueFd epoll_;
  std::unordered_map<int, Descriptor> descriptors_;
  std::multimap<Clock::time_point, Timer*> timers_;
  std::vector<Task> posted_;
  bool stopped_ = false;
};

/// A peer that has `hung_up` sends no more, and one that is `gone` also takes no more.
enum class Readiness { readable, writable, hung_up, gone };

/// Calls back for as long as a descriptor is ready, and sometimes spuriously. Stop the watch before the
/// descriptor is closed.
class Watch {
 public:
  Watch(EventLoop& loop, Readiness readiness, EventLoop::Task on_ready);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { stop(); }

  void start(int fd);
  void stop();

 private:
  friend class EventLoop;

  EventLoop& loop_;
  std::uint32_t events_;
  EventLoop::Task on_ready_;
  int fd_ = -1;
};

/// Calls back once for each start.
class Timer {
 public:
  Timer(EventLoop& loop, EventLoop::Task on_due) : loop_(loop), on_due_(std::move(on_due)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { stop(); }

  void start(Clock::duration delay);
  void stop();
  [[nodiscard]] bool is_set() const { return entry_.has_value(); }

 private:
  friend class EventLoop;

  EventLoop& loop_;
  EventLoop::Task on_due_;
  std::optional<std::multimap<Clock::time_point, Timer*>::iterator> entry_;
};

/// Gives a buffer for one read, which every callback shares.
std::span<char> read_buffer();

}  // namespace sandboxctl::server
