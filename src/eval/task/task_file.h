#pragma once

#include "eval/task/task.h"

namespace sandboxctl::eval {

struct TaskContext {
  /// `${NAME}` can read only these variables.
  Environment variables{};
  /// Only the oracle needs the task to have a solution.
  bool is_for_oracle = false;
};

/// Throws UsageError, which names the file.
Task read_task(const fs::path& folder, const TaskContext& context);

/// Reads only the task's name.
std::string name_of_task(const fs::path& folder);

/// Removes the leading canary lines, which mark the text as benchmark data.
std::string without_canary(std::string_view instruction);

}  // namespace sandboxctl::eval
