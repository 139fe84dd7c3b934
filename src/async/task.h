#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

// GCC 12 destroys some temporaries of a `co_await` expression twice. So give a braced aggregate or a lambda a
// name first, and keep `co_await` out of `?:`, `&&` and `||`.
namespace sandboxctl::async {

template <typename Value>
struct TaskResult {
  void return_value(Value given) { value.emplace(std::move(given)); }
  Value take() { return std::move(*value); }  // NOLINT(bugprone-unchecked-optional-access): it has returned

  std::optional<Value> value;
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void take() {}
};

/// A task is a coroutine that starts when it is awaited. Destroying it cancels it, wherever it waits.
template <typename Value = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : TaskResult<Value> {
    struct ResumeAwaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> ended) noexcept {
        return ended.promise().awaiter;
      }
    };

    Task get_return_object() { return Task{std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeAwaiter final_suspend() noexcept { return {}; }
    void unhandled_exception() { failure = std::current_exception(); }

    std::coroutine_handle<> awaiter = std::noop_coroutine();
    std::exception_ptr failure;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  /// Runs the task until it first waits.
  void start() const { handle_.resume(); }
  [[nodiscard]] bool is_done() const { return handle_.done(); }

  [[nodiscard]] bool await_ready() const { return false; }
  // A task that ends at once returns here, so a loop of such tasks does not grow the stack.
  bool await_suspend(std::coroutine_handle<> awaiter) {
    start();
    handle_.promise().awaiter = awaiter;
    return !is_done();
  }
  /// Gives the result of a task that is done, or throws what it threw.
  Value await_resume() {
    if (handle_.promise().failure) std::rethrow_exception(handle_.promise().failure);
    return handle_.promise().take();
  }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace sandboxctl::async
