#include "workspace/git/merge_plan.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/folder.h"
#include "base/sha256.h"
#include "base/text.h"
#include "workspace/git/index_merge.h"
#include "workspace/git/merge_commit.h"
#include "workspace/git/refs.h"
#include "workspace/start/snapshot_git.h"

// The file `merges-1` has a line before and after each move of a branch: `begun` or `done`, a hash of the
// repository's path, the agent's commit, and the user's new and old commits.
namespace sandboxctl::workspace {
namespace {

constexpr auto merges_file = "merges-1";
constexpr auto new_branch_reason = "sandboxctl merge: new branch";

void require_git_for_merge(const Git& git) {
  const auto version = records_in(git.line({"version"}), ' ').at(2);
  const auto numbers = split(version, '.');
  const std::pair found{parse_integer<int>(numbers.at(0)).value_or(0),
                        parse_integer<int>(numbers.at(1)).value_or(0)};
  if (found < std::pair{2, 39}) {
    fail(ErrorCode::unsupported, "merge needs git 2.39 or later, and the host has " + printable(version),
         "install a newer git, or use fetch and apply");
  }
}

void require_idle_repository(const UserRepository& user) {
  const auto folder = user.git_folder();
  const auto has = [&](const char* name) { return ::access((folder / name).c_str(), F_OK) == 0; };
  if (has("MERGE_HEAD") || has("rebase-merge") || has("rebase-apply") ||
      !user.resolve("CHERRY_PICK_HEAD").empty() || !user.resolve("REVERT_HEAD").empty()) {
    refuse_merge(user, "a merge, rebase or cherry-pick is in progress", {}, "finish it or abort it first");
  }
  if (has("index.lock")) {
    refuse_merge(user, "the index is locked", {},
                 "if no git is running, remove " + printable((folder / "index.lock").string()));
  }
}

// A branch that a killed merge has made but not yet checked out counts as new.
void require_new_branch(const UserRepository& user, const std::string& name, const std::string& head) {
  const auto ref = "refs/heads/" + name;
  if (name == "HEAD" || name.starts_with('-') || !user.succeeds({"check-ref-format", ref})) {
    fail(ErrorCode::invalid_argument, in_quotes(printable(name)) + " is not a name for a branch",
         "choose another");
  }
  const auto clashes = clashing_refs(user.refs(), ref);
  if (clashes.empty()) return;
  const bool is_ours =
      user.resolve(ref) == head && user.line_or_empty({"log", "-g", "-1", "--no-show-signature",
                                                       "--format=%gs", ref, "--"}) == new_branch_reason;
  if (is_ours) return;
  fail(ErrorCode::conflict,
       printable(user.top().string() + " already has the branch " +
                 in_quotes(clashes.front().substr(std::string_view{"refs/heads/"}.size())) +
                 ", and is not on it"),
       "switch to it with git first, or name a new branch");
}

void record_merge(const Landing& landing, const std::string& stage, const std::string& to,
                  const std::string& from) {
  const auto file = open_file(landing.state / merges_file, O_WRONLY | O_CREAT | O_APPEND, 0600);
  const auto row = join({stage, sha256_hex(landing.path), landing.head, to, from.empty() ? "-" : from}, " ");
  write_all(file.get(), "\n" + row + "\n", "the record of merges in the state folder");
  check(::fsync(file.get()), "sync the record of merges");
}

// Gives where the agent's commits leave other branches of the start, if the user has since rewritten those.
std::vector<std::string> rewritten_fork_points(const Landing& landing, const Git& git) {
  if (landing.snapshot.empty()) return {};
  const auto branches = records_in(BareRepository{landing.snapshot}.run({"rev-parse", "--branches"}));
  const auto walk = landing.head + "\n" + id_lines(git.existing({branches.begin(), branches.end()}), "^");
  auto rows = records_in(git.run({"rev-list", "--boundary", "--stdin"}, walk));
  if (rows.empty()) rows.push_back("-" + landing.head);
  std::vector<std::string> points;
  for (const auto& row : rows) {
    if (!row.starts_with('-') || git.is_ancestor(row.substr(1), landing.start_head)) continue;
    const auto off_branches =
        landing.user.attempt({"rev-list", "-n1", row.substr(1), "--not", "--branches"}, {});
    if (off_branches.status != 0 || !off_branches.out.empty()) points.push_back(row.substr(1));
  }
  return points;
}

// Commits that have landed stay settled when the user rewrites them, but not when the user undoes the merge.
std::vector<std::string> settled_commits(const Landing& landing, const Git& git, const std::string& branch,
                                         const std::string& ours) {
  std::vector<std::string> settled;
  if (!landing.start_head.empty()) settled.push_back(landing.start_head);
  for (auto& point : rewritten_fork_points(landing, git)) settled.push_back(std::move(point));
  if (landing.snapshot.empty() && !branch.empty()) {
    // With no record of the start, the branch's log tells where the agent's commits begin.
    const auto start = landing.user.line_or_empty({"merge-base", "--fork-point", branch, landing.head});
    if (!start.empty()) settled.push_back(start);
  }
  for (const auto& row : records_in(read_whole_file(landing.state / merges_file).value_or(""))) {
    const auto words = records_in(row, ' ');
    if (words.size() != 5 || words[1] != sha256_hex(landing.path)) continue;
    if ((words[0] == "done" && words[4] != ours) || git.is_ancestor(words[3], ours))
      settled.push_back(words[2]);
  }
  const auto present = git.existing({settled.begin(), settled.end()});
  std::erase_if(settled, [&](const std::string& id) { return !present.contains(id); });
  return settled;
}

void require_guarded_unchanged(const Landing& landing, const Git& git, const std::string& from,
                               const std::string& to) {
  auto changed = git.changed_by(to + "\n" + (from.empty() ? "" : "^" + from + "\n"), landing.guarded);
  for (const auto& path : landing.guarded) {
    const auto id_in = [&](const std::string& commit) {
      return commit.empty() ? "" : git.resolve(join(std::vector{commit, path}, ":"));
    };
    if (id_in(from) != id_in(to)) changed.insert(path);
  }
  if (changed.empty()) return;
  refuse_merge(landing.user, "the agent's commits change a file that the sandbox was started from", changed,
               "read them first; then you can take them with: git merge " + landing.head.substr(0, 12));
}

}  // namespace

MergePlan::MergePlan(std::vector<Landing> landings, std::string branch) : branch_(std::move(branch)) {
  // Submodules come first, since the repository that holds them needs their new commits.
  std::reverse(landings.begin(), landings.end());
  for (auto& landing : landings) plan(steps_.emplace_back(Step{std::move(landing)}));
}

void MergePlan::plan(Step& step) const {
  const auto& landing = step.landing;
  const auto& user = landing.user;
  step.branch = user.line_or_empty({"symbolic-ref", "--quiet", "HEAD"});
  step.to = step.from = user.resolve("HEAD");
  step.index_records.clear();
  if (!landing.head.empty() && landing.head != landing.start_head && landing.head != step.from) {
    require_git_for_merge(user);
    // It has only objects that the user's git has checked.
    ScratchRepository git{landing.state, user.is_sha256()};
    git.borrow_from(user.common_folder(), user.is_sha256());
    if (!landing.snapshot.empty()) git.borrow_from(landing.snapshot, uses_sha256(landing.snapshot));
    git.set_shallow(shallow_commits(user.common_folder()));
    require_idle_repository(user);
    step.to = merge_commits(git, user,
                            {step.from, landing.head, settled_commits(landing, git, step.branch, step.from),
                             submodules_of(step)});
    if (step.to != step.from) {
      require_guarded_unchanged(landing, git, step.from, step.to);
      const auto from = step.from.empty() ? git.empty_tree() : git.resolve(step.from + "^{tree}");
      auto update = plan_index_update(git, user, from, git.resolve(step.to + "^{tree}"));
      update.blobs.insert(step.to);
      user.add_pack(git.pack(update.blobs, user.tips()), update.blobs);
      step.index_records = std::move(update.records);
    }
  }
  step.makes_branch = !branch_.empty() && step.branch != "refs/heads/" + branch_ &&
                      (landing.path.empty() || step.to != step.from);
  if (!step.makes_branch) return;
  require_idle_repository(user);
  require_new_branch(user, branch_, step.from);
}

std::map<std::string, std::string> MergePlan::submodules_of(const Step& outer) const {
  std::map<std::string, std::string> commits;
  for (const auto& step : steps_) {
    if (&step == &outer || step.to.empty()) continue;
    commits[step.landing.user.top().lexically_relative(outer.landing.user.top())] = step.to;
  }
  return commits;
}

// Versions of files have SHA-1 ids, and cannot be compared with the blobs of another hash.
std::vector<PlannedMerge> MergePlan::merges() const {
  std::vector<PlannedMerge> all;
  for (const auto& step : steps_) {
    const auto& landing = step.landing;
    const bool has_moved = !landing.head.empty() && landing.head != landing.start_head;
    if (has_moved && !landing.user.is_sha256() && !landing.user.existing({landing.head}).empty())
      all.push_back({landing.user, step.from, step.to, landing.head});
  }
  return all;
}

void MergePlan::switch_branch(Step& step) const {
  const auto& user = step.landing.user;
  step.branch = "refs/heads/" + branch_;
  if (!step.from.empty()) user.update_refs({{step.branch, step.from}}, new_branch_reason);
  user.run({"symbolic-ref", "-m", new_branch_reason, "HEAD", step.branch});
}

std::vector<FetchedRef> MergePlan::commit() {
  std::vector<FetchedRef> moved;
  for (auto& step : steps_) {
    if (step.to == step.from && !step.makes_branch) continue;
    const auto& user = step.landing.user;
    // Another mount may show the same repository, and have moved it.
    if (user.resolve("HEAD") != step.from ||
        user.line_or_empty({"symbolic-ref", "--quiet", "HEAD"}) != step.branch)
      plan(step);
    if (step.makes_branch) switch_branch(step);
    const auto ref = step.branch.empty() ? "HEAD" : step.branch;
    if (step.to != step.from) {
      // The index comes first, since a new plan finds nothing left to do once the branch has moved.
      record_merge(step.landing, "begun", step.to, step.from);
      user.run({"update-index", "-z", "--index-info"}, step.index_records);
      user.run({"update-ref", "-m", "sandboxctl merge", "HEAD", step.to, step.from});
      sync_git_folder(user.git_folder());
      sync_git_folder(user.common_folder() / parent_path(ref));
      record_merge(step.landing, "done", step.to, step.from);
    }
    if (!step.to.empty()) moved.push_back({user.top(), ref, step.to});
  }
  steps_.clear();
  return moved;
}

}  // namespace sandboxctl::workspace
