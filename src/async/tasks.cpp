#include "async/tasks.h"

#include "base/rollback.h"
#include "net/http_client.h"

namespace sandboxctl::async {
namespace {

struct Outcome {
  Signal changed;
  int ended = 0;
  std::exception_ptr failure;
};

Task<> report_to(Outcome& outcome, int needed, Task<> task) {
  try {
    co_await task;
  } catch (...) {
    if (outcome.ended < needed && !outcome.failure) outcome.failure = std::current_exception();
  }
  ++outcome.ended;
  outcome.changed.notify_all();
}

Task<> until_ended(int needed, Task<> first, Task<> second) {
  Outcome outcome;
  const auto is_decided = [&] { return outcome.ended >= needed || outcome.failure; };
  const auto one = report_to(outcome, needed, std::move(first));
  const auto other = report_to(outcome, needed, std::move(second));
  one.start();
  if (!is_decided()) other.start();
  while (!is_decided()) co_await outcome.changed.wait();
  if (outcome.failure) std::rethrow_exception(outcome.failure);
}

}  // namespace

Wakeup Signal::wait() {
  // Cancelled tasks would otherwise pile up until the next notification.
  if (wakers_.size() == wakers_.capacity()) {
    std::erase_if(wakers_, std::not_fn(&Wakeup::Waker::is_awaited));
    wakers_.reserve(2 * wakers_.size());
  }
  Wakeup wakeup;
  wakers_.push_back(wakeup.waker());
  return wakeup;
}

void Signal::notify_all() {
  if (wakers_.empty()) return;
  Loop::current().post([wakers = std::exchange(wakers_, {})] {
    for (const auto& wake : wakers) wake();
  });
}

Task<std::shared_ptr<void>> Semaphore::acquire() {
  while (free_ == 0) co_await released_.wait();
  --free_;
  co_return std::make_shared<Rollback>([this] {
    ++free_;
    released_.notify_all();
  });
}

Task<> forever() {
  const Wakeup never;
  co_await never;
}

Task<> race(Task<> first, Task<> second) { return until_ended(1, std::move(first), std::move(second)); }

Task<> both(Task<> first, Task<> second) { return until_ended(2, std::move(first), std::move(second)); }

Task<> fail_after(Clock::duration time) {
  co_await sleep(time);
  throw net::TransportError{"it stayed silent for too long"};
}

void TaskGroup::start(Task<> task) {
  for (const auto place : std::exchange(ended_, {})) tasks_.erase(place);
  const auto place = tasks_.emplace(tasks_.end());
  place->emplace(run(std::move(task), place)).start();
}

// A task cannot destroy itself, so the next start does that. All that it held is freed here.
Task<> TaskGroup::run(Task<> task, Tasks::iterator place) {
  {
    auto owned = std::move(task);
    co_await owned;
  }
  ended_.push_back(place);
}

}  // namespace sandboxctl::async
