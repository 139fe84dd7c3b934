#pragma once

#include <exception>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "workspace/git/agent_repository.h"

namespace sandboxctl::workspace {

/// Holds a repository's work, ready to leave the sandbox. If the user has no matching repository, everything
/// in the agent's counts as work.
class Outgoing {
 public:
  explicit Outgoing(AgentRepository& agent);

  /// The tips have the ids that they will have on the host.
  [[nodiscard]] const std::vector<Tip>& tips() const { return tips_; }
  /// Gives the name of a tip below refs/sandboxctl/NAME/.
  [[nodiscard]] const std::string& name_of(const Tip& tip) const {
    return names_.at(tip.shown + " " + tip.ref);
  }
  [[nodiscard]] ObjectIds ids() const;
  [[nodiscard]] UniqueFd pack() const;
  /// Copies the LFS objects that the tips need into a folder such as .git/lfs.
  void copy_lfs_to(const std::filesystem::path& store) const;
  /// Throws if some of the work was left out because it is damaged.
  void require_whole() const;

 private:
  void add_indexes(std::vector<Tip>& tips);
  void drop_broken_tips();
  void graft_tips(const UserRepository& user);
  [[nodiscard]] const ScratchRepository& source() const { return grafted_ ? *grafted_ : agent_.quarantine(); }

  AgentRepository& agent_;
  std::vector<Tip> tips_;
  std::map<std::string, std::string> names_;
  /// These are the tips of the user's repository.
  ObjectIds known_;
  std::unique_ptr<ScratchRepository> grafted_;
  std::exception_ptr failure_;
};

/// Writes a file for `git fetch`, and the LFS objects that it needs to `lfs_store`.
void write_bundle(AgentRepository& agent, const std::filesystem::path& path,
                  const std::filesystem::path& lfs_store);

}  // namespace sandboxctl::workspace
