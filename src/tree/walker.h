#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/folder.h"
#include "tree/entry.h"

namespace sandboxctl::tree {

/// Holds an entry and its location. `folder` stays open until the walk moves on.
struct Found {
  Entry entry;
  int folder = -1;
  std::string name;
};

struct WalkOptions {
  /// Reads the tree as an overlay's upper layer. A renamed folder has its redirect as its `target`.
  bool as_layer = false;
  /// Leaves out what is mounted below the top.
  bool one_mount = false;
  /// Gives false to leave out an entry and all below it. The top is always kept.
  std::function<bool(const Found&)> keep{};
  /// Filters like `keep`, but by path and before the entry is examined. An overlay fails to examine a folder
  /// that the host has renamed.
  std::function<bool(const std::string&)> wants{};
};

/// Walks a tree in stream order, and follows no link. Entries that vanish during the walk are left out.
class Walker {
 public:
  /// The top is `name` in `folder`, and must exist.
  Walker(int folder, std::string name, WalkOptions options = {});

  std::optional<Found> next();

 private:
  struct Level {
    UniqueFd folder;
    std::string path;
    std::vector<FolderEntry> entries;
    std::size_t visited = 0;
  };

  std::optional<Found> visit(const Level& level, const std::string& name);
  bool enter(Found& found);

  WalkOptions options_;
  std::vector<Level> levels_;
};

}  // namespace sandboxctl::tree
