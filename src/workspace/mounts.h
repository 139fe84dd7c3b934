#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include <sandboxctl/spec.h>

#include "base/fd.h"
#include "base/subprocess.h"
#include "workspace/id_mapping.h"

namespace sandboxctl::workspace {

/// No mount may expose these paths, nor the usual sockets of Docker, Podman and containerd.
struct Secrets {
  std::filesystem::path state_folder;
  std::optional<std::filesystem::path> engine_path;
};

/// Gives the mounts with links resolved and paths made normal, or throws UsageError.
std::vector<Mount> resolve_mounts(std::vector<Mount> mounts, const Secrets& secrets);

inline constexpr Identity fallback_agent{1001, 1001};

/// Gives the caller's ids, so that the agent's files on the host belong to the caller. For root, it gives the
/// first non-root identity among the first mount's owner, `usual` and `fallback_agent`.
Identity agent_identity(const std::vector<Mount>& mounts, Identity usual);

Identity owner_of(const std::filesystem::path& path);

inline bool is_tracked(const Mount& mount) {
  return mount.mode == MountMode::cow || mount.mode == MountMode::copy;
}

/// Gives the paths within one mount at which other mounts lie, relative to that mount.
std::vector<std::string> covered_paths(const std::vector<Mount>& mounts, std::size_t index);

[[noreturn]] void refuse_mount(const Mount& mount, const std::string& reason, const std::string& hint);

/// Tells whether `path` is `folder` or lies below it, by comparing the text of two normal paths.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Normalises an absolute path in the sandbox to have no `.`, `..` or final slash. Throws UsageError.
std::string normal_guest_path(const std::string& path);

/// Gives the places where known engines put their sockets, in the order in which they are tried.
std::vector<std::filesystem::path> usual_engine_sockets();

}  // namespace sandboxctl::workspace
