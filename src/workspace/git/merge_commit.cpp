#include "workspace/git/merge_commit.h"

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "workspace/git/graft.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::size_t max_replayed = 1000, max_merge_paths_named = 20;

// A folder that one side renamed takes none of the other side's new files along, as in `apply`.
MergedTree run_merge_tree(const Git& git, const std::string& ours, const std::string& theirs) {
  const GitArguments shown{"merge-tree"};
  auto end = git.attempt({"-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "-z",
                          "--name-only", "--no-messages", "--allow-unrelated-histories", ours, theirs},
                         {});
  const auto fields = records_in(end.out, '\0');
  if (end.status == 1 && fields.size() > 1) end.status = 0;
  git.require_success(shown, std::move(end));
  return {fields.at(0), {fields.begin() + 1, fields.end()}};
}

class CommitMerger {
 public:
  CommitMerger(const ScratchRepository& git, const UserRepository& user, const CommitsToMerge& commits)
      : git_(git), user_(user), commits_(commits), ours_(commits.ours), theirs_(commits.theirs) {}

  std::string merge() {
    auto revisions = theirs_ + "\n" + (ours_.empty() ? "" : "^" + ours_ + "\n");
    const auto all = git_.line({"rev-list", "--count", "--stdin"}, revisions);
    revisions += id_lines({commits_.settled.begin(), commits_.settled.end()}, "^");
    const auto own =
        records_in(git_.run({"rev-list", "--topo-order", "--reverse", "--parents", "--stdin"}, revisions));
    if (own.empty()) return ours_;
    git_.require_bounded_tree(theirs_);
    if (all != std::to_string(own.size())) return replay(own);
    if (ours_.empty() || git_.is_ancestor(ours_, theirs_)) return theirs_;

    const auto merged = with_submodules(run_merge_tree(git_, ours_, theirs_));
    // If the agent has amended a commit that the user has, both sides seem to have made its changes.
    const bool has_rewritten =
        !commits_.settled.empty() && !git_.is_ancestor(commits_.settled.back(), theirs_);
    if (!merged.conflicts.empty() && has_rewritten) return replay(own);
    require_clean(merged);
    const auto signature = user_.signature() + "\n";
    return git_.write_object("commit", "tree " + merged.tree + "\nparent " + ours_ + "\nparent " + theirs_ +
                                           "\nauthor " + signature + "committer " + signature +
                                           "\nMerge the agent's commits\n");
  }

 private:
  [[nodiscard]] std::string tree_of(const std::string& commit) const {
    return commit.empty() ? git_.empty_tree() : git_.line({"rev-parse", commit + "^{tree}"});
  }

  // Each commit gets the user's changes since the two sides last agreed, and keeps its place among the
  // others.
  [[nodiscard]] std::string replay(const std::vector<std::string>& rows) const {
    if (rows.size() > max_replayed) {
      fail(ErrorCode::limit_exceeded,
           "over " + std::to_string(max_replayed) + " commits of the agent's would have to be replayed",
           "rebase them yourself from refs/sandboxctl/");
    }
    const auto base = tree_of(commits_.settled.back());
    const auto our_tree = tree_of(ours_);
    const auto committer = user_.signature();
    std::map<std::string, std::string> replayed;
    for (const auto& row : rows) {
      const auto ids = records_in(row, ' ');
      git_.require_bounded_tree(ids.front());
      const auto tree = tree_of(ids.front());
      const auto merged = with_submodules(merge_trees(git_, base, our_tree, tree));
      require_clean(merged);
      const auto parents = new_parents(ids, replayed);
      const bool user_has_it = parents.size() == 1 && merged.tree == tree_of(parents.front()) &&
                               (ids.size() != 2 || tree != tree_of(ids.back()));
      const auto text =
          rewritten_commit(git_.run({"cat-file", "commit", ids.front()}), merged.tree, parents, committer);
      replayed[ids.front()] = user_has_it ? parents.front() : git_.write_object("commit", text);
    }
    return replayed.at(theirs_);
  }

  [[nodiscard]] std::vector<std::string> new_parents(
      const std::vector<std::string>& ids, const std::map<std::string, std::string>& replayed) const {
    std::vector<std::string> parents;
    for (std::size_t at = 1; at < ids.size(); ++at) {
      const auto& parent = replayed.contains(ids[at]) ? replayed.at(ids[at]) : ours_;
      if (std::ranges::count(parents, parent) == 0) parents.push_back(parent);
    }
    if (parents.empty()) parents.push_back(ours_);
    std::erase(parents, "");
    return parents;
  }

  // Where both sides have moved a submodule, its own merge has the commit that holds both.
  [[nodiscard]] MergedTree with_submodules(MergedTree merged) const {
    std::string edits;
    for (const auto& submodule : commits_.submodules) {
      const auto& path = submodule.first;
      if (!merged.conflicts.contains(path)) continue;
      const auto is_link_in = [&](const std::string& side) {
        return !side.empty() && git_.run({"ls-tree", side, "--", ":(literal)" + path}).starts_with("160000");
      };
      if (!is_link_in(ours_) || !is_link_in(theirs_)) continue;
      edits += TreeItem{"160000", submodule.second}.index_info(path);
      merged.conflicts.erase(path);
    }
    if (!edits.empty()) merged.tree = git_.edit_tree(merged.tree, edits);
    return merged;
  }

  void require_clean(const MergedTree& merged) const {
    if (merged.conflicts.empty()) return;
    refuse_merge(user_, "the agent's commits conflict with yours", merged.conflicts,
                 "they are fetched, so you can resolve this with: git merge " + theirs_.substr(0, 12));
  }

  const ScratchRepository& git_;
  const UserRepository& user_;
  const CommitsToMerge& commits_;
  std::string ours_, theirs_;
};

}  // namespace

// Git 2.39 cannot be told the base, so three commits are made that have it as theirs.
MergedTree merge_trees(const ScratchRepository& git, const std::string& base, const std::string& ours,
                       const std::string& theirs) {
  if (base == ours || ours == theirs) return {.tree = theirs};
  if (base == theirs) return {.tree = ours};
  const auto root = git.fixed_commit(base, "", "base");
  return run_merge_tree(git, git.fixed_commit(ours, root, "ours"), git.fixed_commit(theirs, root, "theirs"));
}

std::string merge_commits(const ScratchRepository& git, const UserRepository& user,
                          const CommitsToMerge& commits) {
  return CommitMerger{git, user, commits}.merge();
}

void refuse_merge(const UserRepository& user, const std::string& reason, const std::set<std::string>& paths,
                  const std::string& hint) {
  auto message =
      "nothing was merged, because in " + user.top().string() + " " + reason + (paths.empty() ? "" : ":");
  for (std::size_t count = 0; const auto& path : paths) {
    if (count++ < max_merge_paths_named) message.append("\n  ").append(path);
  }
  fail(ErrorCode::conflict, printable(message), hint);
}

}  // namespace sandboxctl::workspace
