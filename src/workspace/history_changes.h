#pragma once

#include <sandboxctl/changes.h>

#include "workspace/history.h"

namespace sandboxctl::workspace {

/// Adds the edits that would restore an entry's files in one folder. The user's later edits are merged, as in
/// any apply. `paths` are relative to that folder, and an empty list selects everything.
void find_history_changes(const HistoryEntry& entry, const HistoryFolder& folder,
                          const std::vector<std::string>& paths, Changes& changes);

}  // namespace sandboxctl::workspace
