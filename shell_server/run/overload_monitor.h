#pragma once

#include <functional>
#include <map>

#include "loop/event_loop.h"
#include "run/freezer.h"
#include "system/cgroup.h"
#include "system/children.h"
#include "system/process_table.h"

namespace sandboxctl::server {

/// Kills a fork bomb: a command that has most of the sandbox's processes when the sandbox is at its limit.
///
/// A timeout is not enough. A bomb in the background has none, and one that fills the memory puts the server
/// in a queue for the kernel's OOM killer behind a thousand others. So this looks while anything runs that
/// could become one, and acts just before the memory is full.
class OverloadMonitor {
 public:
  using Killer = std::function<void(bool for_memory)>;

  OverloadMonitor(EventLoop& loop, const Cgroup& cgroup, const Children& children, const Freezer& freezer);

  void command_started(Tag tag, Killer kill);
  void command_ended(Tag tag);

 private:
  void inspect();
  bool is_filling_memory(std::uint64_t tasks);
  void kill_bomb(std::uint64_t tasks, bool for_memory);

  const Cgroup& cgroup_;
  const Children& children_;
  const Freezer& freezer_;
  Timer timer_;
  std::map<Tag, Killer> running_;
  std::uint64_t memory_kills_ = 0, refused_forks_ = 0;
  /// This is the number of tasks at the last check that found no fork bomb.
  std::uint64_t harmless_tasks_ = 0;
};

}  // namespace sandboxctl::server
