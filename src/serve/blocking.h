#pragma once

#include "async/tasks.h"

namespace sandboxctl::serve {

using async::Task;

/// Gives the next piece of a body, which is valid until the next call. An empty piece marks the end.
using BodySource = std::function<Task<std::string_view>()>;

/// Gives a task that runs `job` on a thread. The job may take a stop token. GCC 12 needs the job to have a
/// name, so this takes no temporary.
template <typename Job>
auto blocking(Job& job) {
  auto with_stop = [job](const std::stop_token& stop) {
    if constexpr (std::is_invocable_v<Job, std::stop_token>) {
      return job(stop);
    } else {
      return job();
    }
  };
  using Value = decltype(with_stop({}));
  if constexpr (std::is_void_v<Value>) {
    return async::in_thread(std::move(with_stop));
  } else {
    return async::from_thread<Value>(std::move(with_stop));
  }
}

}  // namespace sandboxctl::serve
