#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "workspace/git/git.h"
#include "workspace/git/guest_folder.h"

namespace sandboxctl::workspace {

/// A tip keeps the agent's objects reachable. It is a ref, a stash, a detached HEAD or an index.
struct Tip {
  /// This is the name that the agent's git accepts, such as "main", "tags/v1" or "stash@{1}".
  std::string shown{};
  /// This is the tip's ref. A tip that is not a ref gets a made-up ref, for use in a bundle.
  std::string ref{};
  std::string id{};
  bool is_stash = false;

  [[nodiscard]] bool is_tag() const { return ref.starts_with("refs/tags/"); }
};

/// Holds the refs and related files of a git folder. We parse them, since git would need the objects too.
struct AgentRefs {
  struct Head {
    /// `branch` is empty if HEAD is detached, and `id` is empty if the branch is unborn.
    std::string branch{}, id{};
  };

  bool sha256 = false;
  RefValues refs{};
  /// The key is the folder that holds the HEAD: the empty path, or `worktrees/NAME`.
  std::map<std::string, Head> heads{};
  /// The newest stash comes first.
  std::vector<std::string> stashes{};
  /// A rebase or merge in progress has stashed these commits. The key is the file that names each.
  std::map<std::string, std::string> autostashes{};
  ObjectIds shallow{};
  /// These are the objects that the tags in packed-refs point to.
  ObjectIds peeled{};
  std::vector<std::string> alternates{};

  [[nodiscard]] std::vector<Tip> tips() const;
};

using GuestFiles = std::map<std::string, tree::Entry>;

/// Tells whether a file in a git folder records work, as a ref, a HEAD, an index or a stash does.
bool describes_work(const std::string& path);
AgentRefs read_agent_refs(const GuestFolder& folder, const GuestFiles& files);
/// Adds the refs of a git folder in the reftable format. `git` has a copy of the tables, and the objects.
void read_reftable(const BareRepository& git, AgentRefs& refs);

/// Gives each tip a name below refs/sandboxctl/NAME/. No name is the folder of another, as `a` is of `a/b`.
std::vector<std::string> fetched_names(const std::vector<Tip>& tips);
/// Gives the refs among `others` that equal `ref`, or cannot exist beside it.
std::vector<std::string> clashing_refs(const RefValues& others, const std::string& ref);

}  // namespace sandboxctl::workspace
