#pragma once

#include "eval/task/task.h"

namespace sandboxctl::eval {

/// Lays a Compose file in `task` over `main`, and gives all services, with that one first. What would reach
/// past the task's own containers, or cannot be done on one loopback, is refused by name.
std::vector<Service> read_compose(std::string_view text, const fs::path& file, const fs::path& task,
                                  Service main, Environment variables);

}  // namespace sandboxctl::eval
