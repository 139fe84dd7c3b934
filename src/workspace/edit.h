#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/host_tree.h"

namespace sandboxctl::workspace {

/// Holds bytes that stay valid for as long as any copy of this object lives.
struct Content {
  std::string_view bytes{};
  std::shared_ptr<const void> owner{};

  static Content of(std::string text);
};

/// Describes a path that the agent has changed, and at which the host does not have the result yet.
struct Edit {
  /// The path is relative to the host tree.
  std::string path{};
  /// These are the versions that the agent started with, that the host has now, and that the agent has now.
  Version base{}, host{}, guest{};
  /// This is missing if the host still has the base.
  std::optional<Content> base_content{};
  /// This is the agent's content at the time when the changes were found.
  Content content{};
  /// An apply writes this: the agent's version, with the user's edits merged in unless they conflict.
  Version result{};
  Content result_content{};
  bool conflict = false;
  /// Ignore rules match the path, which is listed only because all paths were requested.
  bool is_ignored = false;
  /// This is false for a file that only git's merge of the commits has changed.
  bool is_agents = true;
  /// For one half of a rename, one of these names the other half.
  std::string renamed_from{}, renamed_to{};
  /// This is the host file's change_time() when it was read, or zero.
  Time host_time = 0;

  [[nodiscard]] bool is_pending() const { return conflict || result != host; }
};

/// Stands for a base that is not known. It equals no file, so a patch from it never applies.
const Version& unknown_version();
Content unknown_content();

/// Gives an edit with only its path and the host's side.
Edit read_host_side(const HostTree& host, const std::string& path);

/// Sets the result of an edit whose three versions are set, or marks it as a conflict. `base_content` is
/// needed only if the host no longer has the base.
void reconcile(Edit& edit, const HostTree& host, const std::optional<Content>& base_content);

/// Holds the pending edits for one host folder.
struct Changes {
  HostTree host;
  /// Only a forced apply may change these host files.
  std::vector<std::filesystem::path> guarded{};
  /// The edits are sorted by path.
  std::vector<Edit> edits{};
  /// The agent touched these paths, but there is nothing to write at them.
  std::vector<Edit> alike{};
  /// An earlier apply has written these paths. Selecting one again is not an error.
  std::vector<std::string> applied{};
  /// These folders stay on the host when their last file is deleted, since the agent still has them.
  std::set<std::string> kept_folders{};

  /// Adds the edit to `edits` if it is pending, and otherwise to `alike`.
  void add(Edit edit);
  [[nodiscard]] bool is_guarded(const Edit& edit) const;
};

}  // namespace sandboxctl::workspace
