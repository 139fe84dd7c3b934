#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include <sandboxctl/event.h>

#include "base/deadline.h"

namespace sandboxctl::backend {

/// Runs the named steps of one start. A step is never interrupted, since we could not tell what it had made.
struct Steps {
  std::string sandbox_name;
  EventHandler emit;
  std::stop_token stop;

  /// Runs `work`, and names the step in any error.
  void attempt(const std::string& name, const std::function<void()>& work) const;
  /// Works like `attempt`, and also emits the time that the step took.
  void run(const std::string& name, const std::function<void()>& work) const;
};

void emit_timing(const EventHandler& emit, const std::string& step, Clock::time_point began);

/// Runs `undo`, and turns its failure into a warning.
void clean_up(const EventHandler& emit, const std::function<void()>& undo) noexcept;

[[noreturn]] void fail_as_name_in_use(const std::string& sandbox_name);

}  // namespace sandboxctl::backend
