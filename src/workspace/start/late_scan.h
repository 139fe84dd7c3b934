#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "workspace/start/repositories.h"

// Looking at each file of a very large repository would slow its start, so git does that in the background
// afterwards. A file that still matches the start's index then was clean at the start as well.
namespace sandboxctl::workspace {

bool needs_late_scan(const StartRepository& repository);

/// The scan writes only to a file that is open already, so the sandbox can be removed while it runs.
void begin_late_scan(const StartRepository& repository, const std::filesystem::path& work_tree);

/// Gives the paths that did not match the index. Gives nothing unless a scan has finished.
std::optional<std::set<std::string>> read_late_scan(const std::filesystem::path& snapshot);

}  // namespace sandboxctl::workspace
