#pragma once

#include <optional>
#include <set>
#include <string>

#include "workspace/baseline.h"
#include "workspace/blob_store.h"
#include "workspace/start/start_content.h"
#include "workspace/tracked.h"

namespace sandboxctl::workspace {

/// The host tree is the mounted folder, or the one that holds a mounted file.
HostTree open_host_tree(const Tracked& tracked, const Baseline& baseline);

/// Finds a path's base: the version that the agent started with, or had at the last apply.
class MergeBase {
 public:
  /// All three arguments must outlive this object.
  MergeBase(const Tracked& tracked, const Baseline& baseline, const HostTree& host);

  /// Tells whether the host still has the base, judging by times and names. No file is read.
  [[nodiscard]] bool is_on_host(const std::string& path) const;
  /// Tells whether the base is known to have no file or link at `path`. No file is read.
  [[nodiscard]] bool is_absent(const std::string& path) const;
  /// Gives the files and links at or below `path` that the base may have.
  [[nodiscard]] std::set<std::string> leaves(const std::string& path) const;

  [[nodiscard]] const std::filesystem::path& state_folder() const { return tracked_.state; }

  struct File {
    /// This is unknown_version() if the user has changed the path, and no copy was kept.
    Version version{};
    /// This is missing if the host has the content, or no copy was kept.
    std::optional<Content> content{};
  };
  /// Gives the base of an edit whose host side has been read.
  File find(const Edit& edit);

 private:
  File from_start(const std::string& path);

  const Tracked& tracked_;
  const Baseline& baseline_;
  const HostTree& host_;
  BlobStore agreed_contents_;
  std::optional<StartContent> start_;
};

}  // namespace sandboxctl::workspace
