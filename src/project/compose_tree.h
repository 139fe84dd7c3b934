#pragma once

#include "project/project.h"

namespace sandboxctl::project {

/// Gives the files with each folder replaced by its usual ones. Throws UsageError.
std::vector<fs::path> find_compose_files(const std::vector<fs::path>& named);

/// Reads Compose files into one tree, with their variables expanded, their short forms made long, and
/// `extends` done. The paths must be absolute.
Node load_compose_tree(Project& project, const std::vector<fs::path>& files);

}  // namespace sandboxctl::project
