#pragma once

#include "workspace/mount_filter.h"

namespace sandboxctl::workspace {

/// Tells which files of a folder a mount of it would hide, for those who read the folder without mounting it.
class HiddenFiles {
 public:
  /// `folder` must be a canonical path. `shown_secrets` is as in Spec.
  HiddenFiles(const std::filesystem::path& folder, std::vector<std::string> shown_secrets);

  /// The path must be normal, and lie in the folder. A git config with credentials counts as hidden.
  bool hides(const std::filesystem::path& path);

 private:
  HostTree host_;
  Tracked tracked_;
  Indexes indexes_;
  MountFilter filter_{host_, tracked_, indexes_};
};

}  // namespace sandboxctl::workspace
