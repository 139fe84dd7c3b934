#pragma once

#include <filesystem>
#include <string>

#include "workspace/checkpoint/manifest.h"

namespace sandboxctl::workspace {

/// This is one mount or volume of a checkpoint. The folder of a mount also has its baseline.
struct SavedTree {
  std::string guest_path{};
  std::filesystem::path folder{};
  /// This pack gets the LowerLayers, when the tree is first restored from such.
  std::string layers_pack{};

  [[nodiscard]] std::filesystem::path manifest_file() const { return folder / "manifest"; }
  [[nodiscard]] Manifest manifest() const { return load_manifest(manifest_file()); }
};

}  // namespace sandboxctl::workspace
