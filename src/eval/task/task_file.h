#pragma once

#include "eval/task/task.h"

namespace sandboxctl::eval {

struct TaskContext {
  /// All that `${NAME}` can read.
  Environment variables{};
  /// Only then is the solution needed.
  bool is_for_oracle = false;
};

/// Throws UsageError, which names the file.
Task read_task(const fs::path& folder, const TaskContext& context);

/// Reads no more than the name.
std::string name_of_task(const fs::path& folder);

/// Without the lines at its start that mark it as a benchmark's.
std::string without_canary(std::string_view instruction);

}  // namespace sandboxctl::eval
