#pragma once

#include "group/service.h"

namespace sandboxctl::group {

/// Merges a Compose file into `main`, and gives all services, with `main` first. The volumes of `main` count
/// as declared. A key is refused by name if it would reach outside the folder `task` or the group's own
/// containers, or cannot work on a shared loopback.
std::vector<Service> read_compose(std::string_view text, const fs::path& file, const fs::path& task,
                                  Service main, Environment variables);

/// Gives `path` with its symlinks resolved. Throws UsageError if the result is outside `task`, which must be
/// a canonical path.
fs::path within_task(const fs::path& path, const fs::path& task);

}  // namespace sandboxctl::group
