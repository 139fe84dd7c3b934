#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <sandboxctl/changes.h>

#include "workspace/git/merge_plan.h"
#include "workspace/tracked.h"

namespace sandboxctl::workspace {

class AgentRepository;

/// Represents the agent's work in the repositories of one mount: commits on any ref or a detached HEAD,
/// stashes, tags, staged content that is nowhere else, and the LFS objects of all these.
///
/// The work is read through the server's tree routes on first use, and handled by the host's git. None of the
/// agent's configs, hooks or links reaches that git.
class GitWork {
 public:
  /// `listing` comes from list_guest_tree(). Only `client` must outlive this object.
  GitWork(client::Client& client, const Tracked& tracked, const std::vector<tree::Entry>& listing);
  GitWork(GitWork&& other) noexcept;
  GitWork& operator=(GitWork&& other) noexcept;
  ~GitWork();

  /// Gives the names of the work that the user lacks, such as "main", "tags/v1", "stash@{1}" or "lib: main".
  std::vector<std::string> unfetched();
  /// Gives the approximate size of the new objects.
  std::uint64_t size();
  /// Gives those of the mount's `paths` that an index of the agent's tracks.
  std::set<std::string> added_to_index(const std::vector<std::string>& paths);

  /// Puts the work below refs/sandboxctl/NAME/, and makes each repository that the host lacks. If a part
  /// cannot be fetched, it throws after it has fetched the rest.
  std::vector<FetchedRef> fetch(const std::string& sandbox_name);
  /// Gives the files of Tracked::guarded that the newly fetched commits change.
  [[nodiscard]] const std::set<std::filesystem::path>& guarded_in_fetched() const { return guarded_; }

  /// Writes STEM-1.bundle and so on, which are self-contained if the user's repository has gone. A bundle
  /// cannot hold LFS objects, so those go into a folder beside it, such as STEM-1.lfs.
  std::vector<std::filesystem::path> write_bundles(const std::filesystem::path& stem);

  /// Plans a merge into `branch`, or into the current branch if that is empty. Call it after fetch(). It
  /// changes no branch, index or file, and throws `conflict` if the commits cannot be merged.
  MergePlan plan_merge(const std::string& branch);

 private:
  std::vector<std::unique_ptr<AgentRepository>>& repositories();

  client::Client* client_;
  Tracked tracked_;
  /// These paths of the listing are a `.git`, or show that there is a repository in one.
  std::set<std::string> git_paths_;
  std::vector<std::unique_ptr<AgentRepository>> repositories_;
  bool is_read_ = false;
  std::set<std::filesystem::path> guarded_;
};

}  // namespace sandboxctl::workspace
