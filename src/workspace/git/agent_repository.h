#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "workspace/git/discovery.h"
#include "workspace/git/refs.h"
#include "workspace/git/scratch_repository.h"
#include "workspace/git/user_repository.h"

namespace sandboxctl::workspace {

/// Represents one repository in a mount, with its starting state and the user's repository that its work
/// belongs in. Each call reads no more from the sandbox than it needs.
class AgentRepository {
 public:
  AgentRepository(client::Client& client, Tracked tracked, RepositoryPlace place);

  [[nodiscard]] const Tracked& tracked() const { return tracked_; }
  [[nodiscard]] const RepositoryPlace& place() const { return place_; }
  /// Gives the mounted subfolder of the user's repository, or an empty path if the whole is mounted.
  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  [[nodiscard]] bool is_subfolder() const { return !prefix_.empty(); }
  /// Tells whether the refs, HEADs or indexes differ from the start. The refs are read only if they do.
  [[nodiscard]] bool is_touched() const { return is_touched_; }
  [[nodiscard]] const GuestFolder& git_folder() const { return git_folder_; }
  [[nodiscard]] const GuestFiles& files() const { return files_; }
  [[nodiscard]] const GuestFolder& mount() const { return mount_; }
  [[nodiscard]] const AgentRefs& refs() const { return refs_; }
  [[nodiscard]] std::string head() const;
  [[nodiscard]] std::string start_head() const;
  [[nodiscard]] ObjectIds start_tips() const;
  /// Gives the files of Tracked::guarded that lie in the user's repository, relative to its top.
  [[nodiscard]] std::vector<std::string> guarded_paths() const;

  /// Gives the folder where the user's repository is, or would be made.
  [[nodiscard]] std::filesystem::path host_top() const;
  /// Gives the user's repository, or null if the host has none.
  const UserRepository* user();
  /// Drops what is cached about the user's repository. Call it after that repository changes.
  void look_at_host_again();
  /// Gives an object's id in the user's repository, which differs once the object has been grafted.
  std::string id_on_host(const std::string& id);

  /// Tells whether a package manager or a build made this repository, so that it is not the agent's work.
  bool is_dependency();
  /// Gives the tips that the agent did not start with.
  [[nodiscard]] std::vector<Tip> new_among(std::vector<Tip> tips) const;
  /// Gives the names of the work that only the sandbox has. It reads no objects.
  const std::vector<std::string>& unfetched();
  std::uint64_t size();
  /// Gives those of the mount's `paths` that an index of this repository tracks.
  std::set<std::string> tracked_among(const std::vector<std::string>& paths);

  /// Gives a scratch repository that borrows the user's objects and the start's. Objects that are copied into
  /// it are unchecked, and may have forged ids.
  ScratchRepository& quarantine();
  /// Copies the object files that the host lacks into the quarantine.
  void load_objects();
  /// Copies the index in `folder`, a key of AgentRefs::heads, to the quarantine. Gives false if there is
  /// none.
  bool load_index(const std::string& folder);
  /// Gives the work tree of `folder`, a key of AgentRefs::heads, if that work tree lies in the mount.
  [[nodiscard]] std::optional<std::string> work_tree_of(const std::string& folder) const;

 private:
  [[nodiscard]] bool differs_from_start() const;
  void load_reftable();
  void cut_history_of_partial_clone();
  [[nodiscard]] bool is_package() const;
  [[nodiscard]] bool is_patched_clone() const;
  [[nodiscard]] bool is_ignored_on_host() const;
  bool is_unchanged_clone();
  std::vector<Tip> missing_on_host(std::vector<Tip> tips);
  std::map<std::string, std::string> lacking_objects(const GuestFiles& files, const std::string& prefix);

  client::Client* client_;
  Tracked tracked_;
  RepositoryPlace place_;
  GuestFolder mount_, git_folder_;
  std::string prefix_;
  GuestFiles files_;
  AgentRefs refs_;
  std::optional<UserRepository> user_;
  std::unique_ptr<ScratchRepository> quarantine_;
  std::optional<std::vector<std::string>> unfetched_;
  std::optional<std::map<std::string, std::string>> grafts_;
  bool is_touched_ = false, has_looked_for_user_ = false, has_objects_ = false;
};

}  // namespace sandboxctl::workspace
