#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "async/task.h"
#include "base/deadline.h"
#include "base/fd.h"

// This file hides Asio. All else in this folder belongs to the thread of one loop.
namespace sandboxctl::async {

/// Awaiting a wakeup suspends a task until the loop calls the waker. If the task is gone by then, nothing
/// happens.
class [[nodiscard]] Wakeup {
 public:
  class Waker {
   public:
    void operator()() const;
    [[nodiscard]] bool is_awaited() const { return !waiting_.expired(); }

   private:
    friend class Wakeup;
    std::weak_ptr<std::coroutine_handle<>> waiting_;
  };

  [[nodiscard]] Waker waker() const;
  [[nodiscard]] bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> task) const { *waiting_ = task; }
  void await_resume() const {}

  /// This is destroyed with the wakeup, which cancels a timer.
  std::shared_ptr<void> source;

 private:
  std::shared_ptr<std::coroutine_handle<>> waiting_ = std::make_shared<std::coroutine_handle<>>();
};

/// A loop runs the tasks of the thread that made it. It must outlive them, and their descriptors.
class Loop {
 public:
  /// Further jobs of in_thread() wait while `max_threads` run.
  explicit Loop(std::size_t max_threads = 64);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  /// Stops the jobs of in_thread(), and waits for them.
  ~Loop();

  /// Gives this thread's newest loop.
  static Loop& current();

  /// Runs until `task` is done. Throws Cancelled at a stop.
  template <typename Value>
  Value run(Task<Value> task, const std::stop_token& stop = {}) {
    task.start();
    run_until([&] { return task.is_done(); }, stop);
    return task.await_resume();
  }

  /// Any thread may call this.
  void post(std::function<void()> work);

  struct Parts;
  [[nodiscard]] Parts& parts() const { return *parts_; }

 private:
  void run_until(const std::function<bool()>& is_done, const std::stop_token& stop);

  std::unique_ptr<Parts> parts_;
};

/// Owns a non-blocking descriptor. A wait may end spuriously.
class Descriptor {
 public:
  explicit Descriptor(UniqueFd fd);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int fd() const;
  Wakeup readable();
  Wakeup writable();
  /// Ends all waits.
  void interrupt();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

Wakeup sleep(Clock::duration time);
/// Lets the other tasks run first.
Wakeup yield();

using BlockingJob = std::function<void(const std::stop_token&)>;
/// Runs a job that blocks. The job goes on if the task is cancelled, so it must own what it uses, or use what
/// outlives the loop.
Task<> in_thread(BlockingJob job);

}  // namespace sandboxctl::async
