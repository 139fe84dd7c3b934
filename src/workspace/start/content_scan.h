#pragma once

#include <stop_token>
#include <vector>

#include "workspace/host_tree.h"
#include "workspace/start/index_file.h"
#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {

/// Writes what StartContent needs: which tracked files are clean, and a copy of the others. Once `enough` is
/// requested, it does only as much work as a folder of usual size needs, and the rest stays unknown.
void record_start_content(const Tracked& tracked, const std::vector<StartRepository>& repositories,
                          const Indexes& indexes, Time started, const std::stop_token& enough);

}  // namespace sandboxctl::workspace
