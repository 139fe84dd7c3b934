#include "run/overload_monitor.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include <sandboxctl/units.h>

#include "loop/log.h"

namespace sandboxctl::server {
namespace {

using namespace std::chrono_literals;

// A command that still runs gets more room, since its caller will see it fail or time out.
constexpr std::size_t fewest_left_behind = 48, fewest_running = 200;

}  // namespace

OverloadMonitor::OverloadMonitor(EventLoop& loop, const Cgroup& cgroup, const Children& children,
                                 const Freezer& freezer)
    : cgroup_(cgroup), children_(children), freezer_(freezer), timer_(loop, [this] { inspect(); }) {
  // When memory runs out the kernel would drop our code, just as it is needed.
  if (cgroup_.memory_limit()) ::mlockall(MCL_CURRENT);
}

void OverloadMonitor::command_started(Tag tag, Killer kill) {
  running_[tag] = std::move(kill);
  if (!timer_.is_set()) inspect();
}

void OverloadMonitor::command_ended(Tag tag) { running_.erase(tag); }

void OverloadMonitor::inspect() {
  const auto tasks = cgroup_.tasks();
  const bool has_jobs = tasks > children_.count() + 1;
  const bool has_memory_limit = cgroup_.memory_limit().has_value();
  if (!running_.empty() || (has_jobs && has_memory_limit)) timer_.start(has_memory_limit ? 40ms : 200ms);
  // No bomb grows during a freeze, and a search for one would end the freeze.
  if (freezer_.is_frozen()) return;

  const auto kills = cgroup_.memory_kills();
  const auto refusals = cgroup_.refused_forks();
  const bool lacks_memory = std::exchange(memory_kills_, kills) != kills || is_filling_memory(tasks);
  const bool lacks_pids = std::exchange(refused_forks_, refusals) != refusals;
  if ((lacks_memory || lacks_pids) && tasks >= fewest_left_behind) kill_bomb(tasks, lacks_memory);
}

// Use alone says little, because it counts the page cache. With a task for each MiB, and rising, it does.
bool OverloadMonitor::is_filling_memory(std::uint64_t tasks) {
  const auto limit = cgroup_.memory_limit();
  harmless_tasks_ = std::min(harmless_tasks_, tasks);
  return limit && tasks >= *limit / MiB && tasks > harmless_tasks_ * 5 / 4 &&
         cgroup_.memory_used() > *limit / 2;
}

void OverloadMonitor::kill_bomb(std::uint64_t tasks, bool for_memory) {
  StopAll freeze;
  if (for_memory && tasks >= fewest_running) freeze.engage();
  const auto processes = list_processes(freeze);
  std::map<Tag, std::size_t> sizes{{idle_tag, 0}};
  for (const auto& process : processes) {
    if (process.tag && *process.tag != idle_tag) ++sizes[*process.tag];
  }
  const auto [tag, size] =
      *std::ranges::max_element(sizes, {}, [](const auto& entry) { return entry.second; });
  const auto command = running_.find(tag);
  if (size <
      std::max(command != running_.end() ? fewest_running : fewest_left_behind, processes.size() / 2)) {
    harmless_tasks_ = tasks;
    return;
  }

  if (command != running_.end()) {
    command->second(for_memory);
  } else {
    CommandProcesses{.tag = tag}.kill(freeze);
  }
  log("killed a fork bomb of " + std::to_string(size) + " processes");
}

}  // namespace sandboxctl::server
