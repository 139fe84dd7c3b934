#pragma once

#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "workspace/start/repositories.h"

namespace sandboxctl::workspace {

/// Builds the git folders that the agent gets in place of the user's.
class GitFolders {
 public:
  GitFolders() = default;
  /// Makes a snapshot of each repository in a mounted folder. A broken repository gives a warning, and no git
  /// folder.
  GitFolders(const Tracked& tracked, const std::stop_token& stop);

  /// Under `copy`, the mount's files must have been uploaded first.
  void upload(client::Client& client, const Tracked& tracked, const std::stop_token& stop) const;

  [[nodiscard]] const std::vector<StartRepository>& repositories() const { return repositories_; }
  /// Tells whether `path` is a `.git` of the user's, which the agent must not get.
  [[nodiscard]] bool replaces(const std::string& path) const { return replaced_.contains(path); }

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  /// Gives a line for each git folder outside the mount that was read.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  void add(const Tracked& tracked, StartRepository repository, const std::stop_token& stop);
  bool build(const Tracked& tracked, StartRepository& repository, const std::stop_token& stop);

  std::vector<StartRepository> repositories_;
  /// There is one config for each entry of `repositories_`.
  std::vector<std::string> configs_;
  std::set<std::string> replaced_;
  std::vector<std::string> warnings_, notes_;
};

}  // namespace sandboxctl::workspace
