#pragma once

#include <functional>
#include <string>
#include <vector>

#include "workspace/edit.h"

namespace sandboxctl::workspace {

/// Throws `conflict` where even a forced apply could not write, as over a folder that holds a `.git`.
void require_room(const Changes& changes);

/// Removes an empty folder. Gives false if the folder stays.
using FolderRemover = std::function<bool(const HostTree&, const std::string&)>;
bool remove_empty_folder(const HostTree& host, const std::string& path);

/// Writes the edits' results, conflicts too. Each file is replaced in one step, and the new files are on the
/// disk before any is deleted. If it fails, the error lists what was done.
void write_edits(const Changes& changes, const FolderRemover& remove_folder = remove_empty_folder);

}  // namespace sandboxctl::workspace
