#pragma once

#include <filesystem>
#include <vector>

#include "workspace/checkpoint/manifest.h"

// After a fork or a rollback, the agent's earlier changes to a `cow` mount are not in its upper layer. They
// are in read-only layers below that, which are shared with the checkpoint.
namespace sandboxctl::workspace {

/// A mount's state folder then has these files: the layers' paths, each ended by NUL, and their manifest.
inline constexpr auto shared_lowers_name = "lowers", shared_listing_name = "shared";

/// Gives the layers with the top one first, which has every folder of the manifest.
std::vector<std::filesystem::path> shared_lowers(const std::filesystem::path& mount_state);
/// Gives an empty manifest for a mount with no shared layers.
Manifest shared_listing(const std::filesystem::path& mount_state);

/// Gives the listing of one layer that does to the host's folder what `upper` does on top of `shared`. The
/// upper layer must have been listed with its marks, if it has any.
std::vector<tree::Entry> flatten(std::vector<tree::Entry> upper, const Manifest& shared);

}  // namespace sandboxctl::workspace
