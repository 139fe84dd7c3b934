#include "workspace/git/index_merge.h"

#include <algorithm>

#include "base/folder.h"
#include "workspace/git/merge_commit.h"

namespace sandboxctl::workspace {
namespace {

bool overlaps_any(const std::set<std::string>& paths, const std::string& path) {
  for (auto outer = path; !outer.empty(); outer = parent_path(outer)) {
    if (paths.contains(outer)) return true;
  }
  const auto inner = paths.lower_bound(path + "/");
  return inner != paths.end() && is_at_or_below(*inner, path);
}

}  // namespace

IndexUpdate plan_index_update(const ScratchRepository& git, const UserRepository& user,
                              const std::string& from, const std::string& to) {
  auto changes = git.changes_between(from, to);
  std::set<std::string> changed;
  for (const auto& change : changes) changed.insert(change.path);
  std::string staged;
  std::set<std::string> known = changed;
  for (const auto& change : user.staged_against(from)) {
    if (change.is_unmerged) {
      refuse_merge(user, "a conflict is still to be resolved", {change.path},
                   "resolve it, and run 'git add'");
    }
    if (!overlaps_any(changed, change.path)) continue;
    staged += change.after.index_info(change.path);
    known.insert(change.path);
  }

  IndexUpdate update;
  if (!staged.empty()) {
    const auto index = git.edit_tree(from, staged);
    const auto merged = merge_trees(git, from, index, to);
    // Git gives a file another name where it is in a folder's way.
    if (!std::ranges::includes(known, merged.conflicts)) {
      refuse_merge(user, "what you have staged is in the way of the agent's commits", merged.conflicts,
                   "commit it or unstage it");
    }
    changes = git.changes_between(index, merged.tree);
    std::erase_if(changes, [&](const TreeChange& change) { return merged.conflicts.contains(change.path); });
  }
  for (const auto& change : changes) {
    update.records += change.after.index_info(change.path);
    if (!staged.empty() && change.after.is_blob()) update.blobs.insert(change.after.id);
  }
  return update;
}

}  // namespace sandboxctl::workspace
