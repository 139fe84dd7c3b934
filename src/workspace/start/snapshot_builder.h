#pragma once

#include <string>
#include <vector>

#include "workspace/start/file_copies.h"
#include "workspace/start/git_source.h"
#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {

/// Fills the snapshot of `repository`, and sets its `host_head`. Gives false for a subfolder that the
/// repository ignores and tracks nothing in.
bool build_snapshot(const GitSource& source, StartRepository& repository, const LinkRules& rules,
                    std::vector<std::string>& warnings);

}  // namespace sandboxctl::workspace
