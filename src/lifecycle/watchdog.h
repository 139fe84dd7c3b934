#pragma once

#include <future>

#include "lifecycle/context.h"

namespace sandboxctl::lifecycle {

/// A watchdog is a process that runs `sandboxctl` with the given arguments if this process dies while the
/// object exists. It finishes what a kill would leave half done. There is none if the program is not
/// installed.
class Watchdog {
 public:
  /// The process is launched beside the caller's next steps.
  Watchdog(const Manager::Context& context, std::vector<std::string> arguments);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Call this before the first step that must not be left alone.
  void await_launch() const;

 private:
  UniqueFd ours_, theirs_;
  std::future<void> launched_;
};

}  // namespace sandboxctl::lifecycle
