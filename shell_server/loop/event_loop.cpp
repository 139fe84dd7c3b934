#include "loop/event_loop.h"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <utility>

#include <sandboxctl/units.h>

#include "base/error.h"
#include "loop/log.h"

namespace sandboxctl::server {
namespace {

// The server is PID 1: if it ends, so does the sandbox.
void call_and_survive(const EventLoop::Task& task) {
  try {
    task();
  } catch (const std::exception& error) {
    log(std::string{"unexpected failure: "} + error.what());
  }
}

std::uint32_t events_for(Readiness readiness) {
  if (readiness == Readiness::hung_up) return EPOLLRDHUP;
  if (readiness == Readiness::gone) return EPOLLHUP;
  return readiness == Readiness::readable ? EPOLLIN : EPOLLOUT;
}

}  // namespace

EventLoop::EventLoop() : epoll_(check(::epoll_create1(EPOLL_CLOEXEC), "make an epoll")) {}

void EventLoop::run() {
  std::array<epoll_event, 64> ready{};
  run_posted();
  while (!stopped_) {
    const int timeout = timers_.empty() ? -1 : Deadline{timers_.begin()->first - Clock::now()}.poll_timeout();
    const int count = ::epoll_wait(epoll_.get(), ready.data(), ready.size(), timeout);
    for (const auto& event : std::span{ready}.first(static_cast<std::size_t>(std::max(count, 0)))) {
      dispatch(event.data.fd, event.events);
    }
    run_timers();
    run_posted();
  }
}

void EventLoop::dispatch(int fd, std::uint32_t events) {
  // A callback may start and stop watches, so the list is looked up afresh for each kind.
  for (const std::uint32_t kind : {EPOLLOUT, EPOLLIN, EPOLLRDHUP, EPOLLHUP}) {
    const auto found = descriptors_.find(fd);
    if (found == descriptors_.end() || (events & (kind | EPOLLHUP | EPOLLERR)) == 0) continue;
    const auto& watches = found->second.watches;
    const auto watch = std::ranges::find(watches, kind, &Watch::events_);
    if (watch != watches.end()) call_and_survive((*watch)->on_ready_);
  }
}

void EventLoop::run_timers() {
  const auto now = Clock::now();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    auto& timer = *timers_.begin()->second;
    timer.stop();
    call_and_survive(timer.on_due_);
  }
}

void EventLoop::run_posted() {
  while (!posted_.empty()) {
    for (const auto& task : std::exchange(posted_, {})) call_and_survive(task);
  }
}

void EventLoop::update(int fd) {
  auto& descriptor = descriptors_.at(fd);
  epoll_event event{.events = 0, .data = {.fd = fd}};
  for (const auto* watch : descriptor.watches) event.events |= watch->events_;
  const int change = event.events == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
  ::epoll_ctl(epoll_.get(), descriptor.events == 0 ? EPOLL_CTL_ADD : change, fd, &event);
  descriptor.events = event.events;
  if (event.events == 0) descriptors_.erase(fd);
}

Watch::Watch(EventLoop& loop, Readiness readiness, EventLoop::Task on_ready)
    : loop_(loop), events_(events_for(readiness)), on_ready_(std::move(on_ready)) {}

void Watch::start(int fd) {
  if (fd == fd_) return;
  stop();
  if (fd < 0) return;
  fd_ = fd;
  loop_.descriptors_[fd].watches.push_back(this);
  loop_.update(fd);
}

void Watch::stop() {
  if (fd_ < 0) return;
  std::erase(loop_.descriptors_[fd_].watches, this);
  loop_.update(std::exchange(fd_, -1));
}

void Timer::start(Clock::duration delay) {
  stop();
  entry_ = loop_.timers_.emplace(Clock::now() + delay, this);
}

void Timer::stop() {
  if (entry_) loop_.timers_.erase(*entry_);
  entry_.reset();
}

std::span<char> read_buffer() {
  static std::array<char, 256 * KiB> buffer;
  return buffer;
}

}  // namespace sandboxctl::server
