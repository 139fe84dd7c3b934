#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "system/accounts.h"

namespace sandboxctl::server {

struct FileTask {
  enum class Action { read, write, stat, list, remove };

  Action action = Action::read;
  /// The path is absolute.
  std::string path{};
  std::optional<mode_t> mode{};
  bool recursive = false;
  /// This is the agent's account when the task runs as another user. The agent's links are then refused.
  std::optional<Account> suspect{};
};

/// Runs the task as the body of a worker process (see run/worker.h).
int run_file_task(const FileTask& task);

}  // namespace sandboxctl::server
