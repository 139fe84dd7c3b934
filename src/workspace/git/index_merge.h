#pragma once

#include <string>

#include "workspace/git/scratch_repository.h"
#include "workspace/git/user_repository.h"

namespace sandboxctl::workspace {

struct IndexUpdate {
  /// These records come from TreeItem::index_info().
  std::string records{};
  /// The records need these blobs, which may exist only in the scratch repository.
  ObjectIds blobs{};
};

/// Plans the update of the user's index for a move of HEAD between two trees. An edit that the user has
/// staged is merged with the commits' edits. Where the two overlap, the entry stays as it is.
IndexUpdate plan_index_update(const ScratchRepository& git, const UserRepository& user,
                              const std::string& from, const std::string& to);

}  // namespace sandboxctl::workspace
