#pragma once

#include <filesystem>

#include "base/subprocess.h"
#include "workspace/idmap_dir.h"

namespace sandboxctl::workspace {

enum class ViewAccess { read, write };

/// Creates `point`, mounts there a view of `source` with the ids of `owner` and `agent` swapped, and gives
/// its path. No file changes owner. This needs root, Linux 5.12 and a file system that supports id-mapping.
/// The parent of `point` is an idmap directory, which this process then holds until clear_idmap_dir().
std::filesystem::path mount_id_mapped(const std::filesystem::path& source, Identity owner, Identity agent,
                                      const std::filesystem::path& point, ViewAccess access);

}  // namespace sandboxctl::workspace
