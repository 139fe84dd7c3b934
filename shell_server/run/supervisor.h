#pragma once

#include <memory>
#include <unordered_map>

#include "loop/event_loop.h"
#include "loop/log.h"
#include "run/freezer.h"
#include "run/overload_monitor.h"
#include "run/spawn.h"
#include "system/cgroup.h"
#include "system/children.h"

namespace sandboxctl::server {

/// Holds what all jobs and sessions share.
class Supervisor {
 public:
  explicit Supervisor(EventLoop& event_loop)
      : loop(event_loop),
        children(loop),
        freezer(loop),
        overload_monitor(loop, cgroup, children, freezer),
        command_log(loop) {}

  Tag next_tag() { return ++last_tag_; }

  /// Starts a process for a command. During a freeze it waits for the thaw before it runs anything.
  pid_t spawn_command(Launch launch, const Stdio& stdio);

  /// Reads and drops what a finished command's background jobs write, so that they neither block nor get
  /// SIGPIPE. The pipe is closed when the last of them lets go.
  void drain(UniqueFd pipe);

  EventLoop& loop;
  Children children;
  Cgroup cgroup;
  Freezer freezer;
  OverloadMonitor overload_monitor;
  BatchedLog command_log;
  /// This is called before a command's caller gets its result.
  std::function<void()> on_command_end = [] {};

 private:
  struct Drain {
    Drain(Supervisor& owner, UniqueFd from);

    UniqueFd pipe;
    Watch readable;
  };

  Tag last_tag_ = idle_tag;
  std::unordered_map<int, std::shared_ptr<Drain>> drains_;
};

}  // namespace sandboxctl::server
