#pragma once

#include <string>

namespace sandboxctl::server::envd {

struct WatchTask {
  /// The path is absolute.
  std::string folder{};
  bool is_recursive = false;
  bool includes_entries = false;
};

/// Runs as the body of a worker (see run/worker.h), and prints a line of JSON for each event. It prints an
/// empty line once it watches, and another for each byte on stdin, after all events up to then.
int run_watch_task(const WatchTask& task);

}  // namespace sandboxctl::server::envd
