#pragma once

#include "workspace/checkpoint/packs.h"
#include "workspace/checkpoint/saved_tree.h"
#include "workspace/layer.h"

// These functions save a tree of a frozen sandbox into an empty folder. They copy only the files that differ
// from the tree's head.
namespace sandboxctl::workspace {

struct SaveOutcome {
  /// This counts the content that was copied.
  std::uint64_t bytes = 0;
  /// The tree's manifest names these.
  std::vector<std::string> packs{};
};

SaveOutcome save_volume(client::Client& client, const SavedTree& saved, const Packs& packs);
/// An `rw` mount is saved as a `copy` in which nothing has changed.
SaveOutcome save_mount(const Guest& guest, const Tracked& tracked, const SavedTree& saved,
                       const Packs& packs);

}  // namespace sandboxctl::workspace
