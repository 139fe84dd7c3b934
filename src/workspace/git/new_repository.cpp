#include "workspace/git/new_repository.h"

#include <fcntl.h>

#include <cstdio>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/rollback.h"
#include "base/text.h"
#include "workspace/mounts.h"

namespace sandboxctl::workspace {
namespace {

// A kill may leave this folder, and the next fetch removes it.
constexpr auto temp_repository = ".sandboxctl-fetch";

void require_place_for_repository(const Tracked& tracked, const std::filesystem::path& top) {
  std::error_code missing;
  if (!std::filesystem::is_directory(tracked.mount.host, missing)) {
    fail(ErrorCode::not_found, "the folder " + printable(tracked.mount.host.string()) + " has gone",
         "make it again, and fetch puts the agent's repository there");
  }
  const auto outer = Repository::holding(top);
  if (outer && is_within(top, outer->common_folder())) {
    fail(ErrorCode::conflict,
         "the agent has a repository at " + printable(top.string()) + ", in your git folder",
         "move it elsewhere in the sandbox");
  }
}

void write_shallow_file(int git_folder, const ObjectIds& commits) {
  if (commits.empty()) return;
  AtomicFile file{git_folder, "shallow", "shallow", 0644};
  file.write(id_lines(commits));
  give_to_owner_of(git_folder, file.fd());
  file.publish();
}

void copy_branches_and_head(const AgentRepository& agent, const UserRepository& user) {
  auto refs = agent.refs().refs;
  const auto present = user.existing(ids_of(refs));
  std::erase_if(refs, [&](const auto& ref) {
    return !present.contains(ref.second) ||
           (!ref.first.starts_with("refs/heads/") && !ref.first.starts_with("refs/tags/"));
  });
  user.update_refs(refs, "sandboxctl fetch");
  const auto head = agent.refs().heads.find("");
  if (head == agent.refs().heads.end()) return;
  if (head->second.branch.starts_with("refs/heads/")) {
    user.run({"symbolic-ref", "HEAD", head->second.branch});
  } else if (!user.existing({agent.head()}).empty()) {
    user.update_refs({{"HEAD", agent.head()}}, "sandboxctl fetch");
  }
  if (const auto commit = user.resolve("HEAD"); !commit.empty()) {
    user.require_bounded_tree(commit);
    user.run({"read-tree", commit});
  }
}

}  // namespace

void create_repository(AgentRepository& agent, const std::function<void(const UserRepository&)>& fill) {
  const auto& mount = agent.tracked().mount.host;
  const auto& path = agent.place().path;
  const auto top = path.empty() ? mount : mount / path;
  require_place_for_repository(agent.tracked(), top);
  const auto folder = make_users_folder(mount, path);
  remove_tree_at(folder.get(), temp_repository);
  const Rollback remove_temp_repository{[&] {
    std::error_code left_for_the_next;
    std::filesystem::remove_all(top / temp_repository, left_for_the_next);
  }};
  const auto inner = child_path(temp_repository, ".git");
  const auto git_folder = make_users_folder(top, inner);
  const auto user = UserRepository::init(top / temp_repository, agent.refs().sha256);
  write_shallow_file(git_folder.get(), agent.refs().shallow);
  fill(user);
  copy_branches_and_head(agent, user);
  sync_git_folder(user.git_folder());

  const auto action = "make " + printable((top / ".git").string());
  if (::renameat2(folder.get(), inner.c_str(), folder.get(), ".git", RENAME_NOREPLACE) < 0) {
    // Some file systems lack the flag.
    if (errno != EINVAL) fail_errno(action);
    if (status_at(folder.get(), ".git")) fail_errno(action, EEXIST);
    check(::renameat(folder.get(), inner.c_str(), folder.get(), ".git"), action);
  }
  sync_git_folder(top);
}

}  // namespace sandboxctl::workspace
