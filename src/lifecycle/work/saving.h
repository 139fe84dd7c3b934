#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/context.h"

// These functions decide whether a sandbox that has ended, or lost its owner, is kept as saved work or
// removed.
namespace sandboxctl::lifecycle {

enum class Disposition { kept, removed };

/// Counts the work of a sandbox that may hold some. A sandbox with no work is removed, unless it has an
/// owner, or is detached and still has its container. If the count fails, this warns and keeps everything.
Disposition save_or_remove(const Manager::Context& context, const backend::Container& container,
                           bool dry_run = false);

/// Calls save_or_remove() unless that has been done, and gives its container as it then is, or nothing if it
/// is gone.
std::optional<backend::Container> counted(const Manager::Context& context,
                                          const backend::Container& container, bool dry_run = false);
/// Gives Context::list, with each sandbox passed through counted().
std::vector<backend::Container> list_counted(const Manager::Context& context);

/// Gives a suffix to the saved sandbox that has this name, if there is one.
void free_name(const Manager::Context& context, const std::string& name);

}  // namespace sandboxctl::lifecycle
