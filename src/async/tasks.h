#pragma once

#include <list>
#include <type_traits>
#include <vector>

#include "async/loop.h"

// These let several tasks work together.
namespace sandboxctl::async {

/// A signal is a condition variable for tasks.
class Signal {
 public:
  Wakeup wait();
  /// The waiting tasks run after the caller has suspended.
  void notify_all();

 private:
  std::vector<Wakeup::Waker> wakers_;
};

/// A semaphore lets a number of tasks into a section at once. It must outlive them.
class Semaphore {
 public:
  explicit Semaphore(std::size_t count = 1) : free_(count) {}

  /// The task has its turn until the result is destroyed.
  Task<std::shared_ptr<void>> acquire();

 private:
  std::size_t free_;
  Signal released_;
};

/// Ends only by being cancelled.
Task<> forever();

/// Runs both tasks until one ends, and cancels the other. Throws what the one that ended threw.
Task<> race(Task<> first, Task<> second);
/// Runs both tasks to their ends. If one throws, the other is cancelled.
Task<> both(Task<> first, Task<> second);

/// Throws TransportError after `time`.
Task<> fail_after(Clock::duration time);

template <typename Value>
Task<> store_result(Task<Value> task, std::optional<Value>& result) {
  result.emplace(co_await task);
}

/// Cancels `task`, and throws TransportError, if it takes longer than `time`.
template <typename Value>
Task<Value> within(Clock::duration time, Task<Value> task) {
  if constexpr (std::is_void_v<Value>) {
    co_await race(std::move(task), fail_after(time));
  } else {
    std::optional<Value> result;
    co_await race(store_result(std::move(task), result), fail_after(time));
    co_return std::move(
        *result);  // NOLINT(bugprone-unchecked-optional-access): otherwise the race has thrown
  }
}

/// Does as in_thread(), for a job with a result.
template <typename Value>
Task<Value> from_thread(std::function<Value(const std::stop_token&)> job) {
  const auto result = std::make_shared<Value>();
  BlockingJob keep_result = [job = std::move(job), result](const std::stop_token& stop) {
    *result = job(stop);
  };
  co_await in_thread(std::move(keep_result));
  co_return std::move(*result);
}

/// A group owns tasks that nobody awaits, and cancels them when it is destroyed. They must not throw.
class TaskGroup {
 public:
  TaskGroup() = default;
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup() = default;

  /// Runs `task` until it first waits.
  void start(Task<> task);

 private:
  using Tasks = std::list<std::optional<Task<>>>;
  Task<> run(Task<> task, Tasks::iterator place);

  Tasks tasks_;
  std::vector<Tasks::iterator> ended_;
};

}  // namespace sandboxctl::async
