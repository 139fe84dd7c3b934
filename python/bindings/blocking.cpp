#include "blocking.h"

#include <unistd.h>

#include <future>

namespace sandboxctl::python {
namespace {

std::stop_token& current_scope() {
  thread_local std::stop_token token;
  return token;
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // An exiting Python ends a daemon thread by unwinding it, which would abort the process from here.
      while (true) ::pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

bool ends_soon(const std::future<void>& work) {
  const WithoutGil released;
  return work.wait_for(std::chrono::milliseconds{50}) == std::future_status::ready;
}

}  // namespace

std::stop_token exchange_scope(std::stop_token token) {
  return std::exchange(current_scope(), std::move(token));
}

void run_blocking(const std::function<void(const std::stop_token&)>& work) {
  const auto scope = current_scope();
  if (::gettid() != ::getpid()) {
    const WithoutGil released;
    work(scope);
    return;
  }
  // Python runs signal handlers only on the main thread, so that one waits while another works.
  std::stop_source stop;
  const std::stop_callback pass_on{scope, [&] { stop.request_stop(); }};
  auto done = std::async(std::launch::async, [&] { work(stop.get_token()); });
  while (!ends_soon(done)) {
    if (PyErr_CheckSignals() == 0) continue;
    {
      const WithoutGil released;
      stop.request_stop();
      done.wait();
    }
    throw nb::python_error{};
  }
  done.get();
}

}  // namespace sandboxctl::python
