#pragma once

#include <string>
#include <string_view>

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Adds a line to the container's log.
void log(std::string_view message) noexcept;

/// Copies a process's output to the container's log.
void log_output(std::string_view bytes) noexcept;

/// Batches log lines that may come thousands of times a second. Each write wakes two of the engine's
/// processes, which costs more than a short command.
class BatchedLog {
 public:
  explicit BatchedLog(EventLoop& loop) : pause_(loop, [this] { flush(); }) {}

  void add(std::string_view message);

 private:
  void flush();

  Timer pause_;
  std::string held_;
};

}  // namespace sandboxctl::server
