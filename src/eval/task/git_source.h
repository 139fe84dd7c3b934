#pragma once

#include <sandboxctl/event.h>

#include "eval/task/task.h"

namespace sandboxctl::eval {

/// Says whether EvalOptions::tasks names a git repository.
bool is_git_source(const fs::path& tasks);

struct TaskSource {
  fs::path folder{};
  /// This is `URL#COMMIT[:FOLDER]`, or empty for a folder of the user's.
  std::string pinned{};
};

/// Gives a folder as it is. It checks a repository out in the user's cache, with the user's own git and
/// logins.
TaskSource obtain_tasks(const fs::path& tasks, const EventHandler& emit, const std::stop_token& stop);

}  // namespace sandboxctl::eval
