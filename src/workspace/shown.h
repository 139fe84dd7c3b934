#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/changes.h>

#include "workspace/edit.h"

// A diff notes what it has shown, so that an apply never writes what a background job has changed since.
// `actions` is the server's count of its callers' commands, and is missing once the sandbox has ended.
namespace sandboxctl::workspace {

/// The selection's paths are relative to the host tree.
void note_shown(const std::filesystem::path& mount_state, std::optional<std::uint64_t> actions,
                const Selection& selection, const Changes& changes);

/// Gives the paths whose versions are not those that were shown. There are none if no diff has covered them,
/// or if a caller has run a command since.
std::vector<std::string> changed_since_shown(const std::filesystem::path& mount_state,
                                             std::optional<std::uint64_t> actions, const Changes& changes);

/// Drops the note if a caller has run a command since the diff. That cannot be told after the sandbox ends.
void forget_shown_if_outdated(const std::filesystem::path& mount_state, std::optional<std::uint64_t> actions);
void forget_shown(const std::filesystem::path& mount_state);

}  // namespace sandboxctl::workspace
