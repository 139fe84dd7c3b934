#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {

/// Says where one of the agent's repositories is. Its paths are relative to the mount.
struct RepositoryPlace {
  /// This is the path of the work tree.
  std::string path{};
  std::string git_folder{};
  /// These are the linked work trees in the mount, keyed by their names in the git folder's `worktrees`.
  std::map<std::string, std::string> worktrees{};
  /// The agent got this repository at that path at the start.
  std::optional<StartRepository> start{};
  /// This is false if the listing shows that the agent has written nothing in the git folder.
  bool may_be_touched = true;
};

/// Keeps what find_repositories() needs of a mount's listing.
std::set<std::string> git_paths_in(const std::vector<tree::Entry>& listing);

/// Gives outer repositories before the repositories inside them.
std::vector<RepositoryPlace> find_repositories(client::Client& client, const Tracked& tracked,
                                               const std::set<std::string>& git_paths);

/// Resolves `target` against `folder` by text alone. Gives nothing if the result is outside the mount.
std::optional<std::string> path_in_mount(const Tracked& tracked, const std::string& folder,
                                         std::string_view target);

/// Gives the last value of `key`, in any section, from a git config's text. Git never sees that config.
std::string config_text_value(std::string_view config, std::string_view key);

}  // namespace sandboxctl::workspace
