#include "async/loop.h"

#include <list>
#include <thread>
#include <tuple>
#include <utility>

// Boost 1.74 uses std::exchange without including <utility>, so these come last.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "async/tasks.h"
#include "base/alarm.h"

namespace sandboxctl::async {
namespace {

namespace asio = boost::asio;

thread_local Loop* newest_loop = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

template <typename Operation>
Wakeup wake_after(const Operation& operation) {
  Wakeup wakeup;
  operation([wake = wakeup.waker()](boost::system::error_code /*the task finds out by itself*/) { wake(); });
  return wakeup;
}

}  // namespace

void Wakeup::Waker::operator()() const {
  if (const auto waiting = waiting_.lock(); waiting && *waiting) std::exchange(*waiting, {}).resume();
}

Wakeup::Waker Wakeup::waker() const {
  Waker made;
  made.waiting_ = waiting_;
  return made;
}

struct Loop::Parts {
  Loop* outer = nullptr;
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> keeps_running{context.get_executor()};
  std::size_t max_threads = 0;
  Signal has_free_thread;
  std::list<std::jthread> threads;
};

Loop::Loop(std::size_t max_threads) : parts_(std::make_unique<Parts>()) {
  parts_->max_threads = max_threads;
  parts_->outer = std::exchange(newest_loop, this);
}

Loop::~Loop() {
  for (auto& thread : parts_->threads) thread.request_stop();
  parts_->threads.clear();
  newest_loop = parts_->outer;
}

Loop& Loop::current() { return *newest_loop; }

void Loop::post(std::function<void()> work) { asio::post(parts_->context, std::move(work)); }

void Loop::run_until(const std::function<bool()>& is_done, const std::stop_token& stop) {
  throw_if_cancelled(stop);
  const std::stop_callback wake{stop, [this] { post([] {}); }};
  while (!is_done()) {
    throw_if_cancelled(stop);
    parts_->context.run_one();
  }
}

struct Descriptor::Parts {
  asio::posix::stream_descriptor descriptor{Loop::current().parts().context};
};

Descriptor::Descriptor(UniqueFd fd) : parts_(std::make_unique<Parts>()) {
  set_nonblocking(fd.get());
  parts_->descriptor.assign(fd.get());
  std::ignore = fd.release();
}

Descriptor::~Descriptor() = default;

int Descriptor::fd() const { return parts_->descriptor.native_handle(); }

Wakeup Descriptor::readable() {
  return wake_after(
      [this](auto wake) { parts_->descriptor.async_wait(asio::posix::descriptor_base::wait_read, wake); });
}

Wakeup Descriptor::writable() {
  return wake_after(
      [this](auto wake) { parts_->descriptor.async_wait(asio::posix::descriptor_base::wait_write, wake); });
}

void Descriptor::interrupt() { parts_->descriptor.cancel(); }

Wakeup sleep(Clock::duration time) {
  const auto timer = std::make_shared<asio::steady_timer>(Loop::current().parts().context, time);
  auto wakeup = wake_after([&](auto wake) { timer->async_wait(wake); });
  wakeup.source = timer;
  return wakeup;
}

Wakeup yield() {
  Wakeup wakeup;
  Loop::current().post(wakeup.waker());
  return wakeup;
}

Task<> in_thread(BlockingJob job) {
  auto& loop = Loop::current();
  auto& parts = loop.parts();
  while (parts.threads.size() >= parts.max_threads) co_await parts.has_free_thread.wait();
  Wakeup done;
  const auto failure = std::make_shared<std::exception_ptr>();
  std::list<std::jthread> added(1);
  added.front() = std::jthread{[&loop, job = std::move(job), failure, place = added.begin(),
                                wake = done.waker()](const std::stop_token& stop) {
    try {
      job(stop);
    } catch (...) {
      *failure = std::current_exception();
    }
    loop.post([&loop, place, wake] {
      loop.parts().threads.erase(place);
      loop.parts().has_free_thread.notify_all();
      wake();
    });
  }};
  parts.threads.splice(parts.threads.end(), added);
  co_await done;
  if (*failure) std::rethrow_exception(*failure);
}

}  // namespace sandboxctl::async
