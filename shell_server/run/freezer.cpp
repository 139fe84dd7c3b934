#include "run/freezer.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "base/rollback.h"
#include "base/text.h"
#include "system/run_states.h"

namespace sandboxctl::server {
namespace {

using namespace std::chrono_literals;

// A thread stops only when its system call returns, and a sync can take long. The client waits for 30 s.
constexpr auto freeze_timeout = 20s;

[[noreturn]] void fail_to_freeze(pid_t pid) {
  const auto name = read_whole_file("/proc/" + std::to_string(pid) + "/comm").value_or("");
  fail(ErrorCode::resource_exhausted,
       "cannot hold the sandbox still: process " + std::to_string(pid) + " (" + printable(trim(name)) +
           ") has not stopped in " + std::to_string(freeze_timeout.count()) + " s",
       "try again, or end that process");
}

// File times advance only with this clock.
Clock::duration file_time() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace

Freezer::Freezer(EventLoop& loop) : timer_(loop, [this] { advance(); }) {}

std::shared_ptr<void> Freezer::hold(Waiter waiter) {
  // Anywhere else this would stop the user's own programs.
  if (::getpid() != 1) fail(ErrorCode::unsupported, "the server is not the sandbox's first process");
  if (holders_++ == 0) held_since_ = Clock::now();
  if (waiters_.empty()) waiting_since_ = Clock::now();
  waiters_[++last_waiter_] = std::move(waiter);
  timer_.start({});
  return std::make_shared<Rollback>([this, id = last_waiter_] {
    waiters_.erase(id);
    if (--holders_ == 0) thaw();
  });
}

Clock::time_point Freezer::now() const { return (is_held() ? held_since_ : Clock::now()) - time_held_; }

void Freezer::resume(pid_t process) {
  if (is_held()) {
    to_resume_.insert(process);
  } else {
    ::kill(process, SIGCONT);
  }
}

void Freezer::when_thawed(EventLoop::Task task) {
  if (is_held()) {
    deferred_.push_back(std::move(task));
  } else {
    task();
  }
}

void Freezer::advance() try {
  // The table is read over time, so a process may have forked or woken another just before it stopped.
  for (int pass = 0; pass < 2 && !is_frozen_; ++pass) {
    const auto running = stop_next_generation();
    if (!running) continue;
    const auto waited = Clock::now() - waiting_since_;
    if (waited > freeze_timeout) fail_to_freeze(*running);
    // An idle process stops much sooner than the shortest timer ends.
    if (waited < 1ms) std::this_thread::sleep_for(50us);
    timer_.start(waited < 1ms ? 0ms : std::clamp<Clock::duration>(waited / 8, 1ms, 20ms));
    return;
  }
  is_frozen_ = true;
  frozen_at_ = file_time();
  for (const auto& waiter : std::exchange(waiters_, {})) waiter.second.on_frozen();
} catch (const std::exception&) {
  for (const auto& waiter : std::exchange(waiters_, {})) waiter.second.on_failure(current_error());
}

// Signals each running process whose parent does not run, and gives one of them.
std::optional<pid_t> Freezer::stop_next_generation() {
  auto running = running_processes();
  std::erase_if(running, [&](const auto& process) { return workers_.contains(process.first); });
  std::optional<pid_t> signalled;
  for (const auto& [pid, parent] : running) {
    if (running.contains(parent)) continue;
    ::kill(pid, SIGSTOP);
    if (stopped_.insert(pid).second) stop_order_.push_back(pid);
    signalled = pid;
  }
  return signalled || running.empty() ? signalled : running.begin()->first;
}

void Freezer::thaw() {
  timer_.stop();
  // A checkpoint would miss a later write that left a file the times which it had before the freeze.
  while (is_frozen_ && file_time() == frozen_at_) std::this_thread::sleep_for(200us);
  is_frozen_ = false;
  time_held_ += Clock::now() - held_since_;
  std::reverse(stop_order_.begin(), stop_order_.end());
  for (const pid_t pid : stop_order_) ::kill(pid, SIGCONT);
  for (const pid_t pid : std::exchange(to_resume_, {})) {
    if (!stopped_.contains(pid)) ::kill(pid, SIGCONT);
  }
  stop_order_.clear();
  stopped_.clear();
  for (const auto& task : std::exchange(deferred_, {})) task();
}

}  // namespace sandboxctl::server
