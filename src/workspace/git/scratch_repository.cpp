#include "workspace/git/scratch_repository.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "workspace/git_config.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

constexpr auto scratch_prefix = "scratch-git-";

void remove_abandoned_scratch(const std::filesystem::path& state) {
  const auto folder = open_file(state, O_RDONLY | O_DIRECTORY);
  for (const auto& entry : read_folder(folder.get())) {
    if (!entry.name.starts_with(scratch_prefix)) continue;
    const auto scratch = open_folder_at(folder.get(), entry.name);
    if (scratch && ::flock(scratch.get(), LOCK_EX | LOCK_NB) == 0) remove_tree_at(folder.get(), entry.name);
  }
}

}  // namespace

ScratchRepository::ScratchRepository(const std::filesystem::path& state, bool sha256)
    : BareRepository(state / (scratch_prefix + random_hex(6))), sha256_(sha256) {
  remove_abandoned_scratch(state);
  check(::mkdir(folder().c_str(), S_IRWXU), "make a folder in the state folder");
  lock_ = open_file(folder(), O_RDONLY | O_DIRECTORY);
  check(::flock(lock_.get(), LOCK_EX), "lock a folder in the state folder");
  create_snapshot(folder(), sha256);
  replace_file(folder() / "HEAD", "ref: refs/heads/main\n");
}

ScratchRepository::~ScratchRepository() {
  std::error_code left_for_the_next;
  std::filesystem::remove_all(folder(), left_for_the_next);
}

void ScratchRepository::borrow_from(const std::filesystem::path& git_folder, bool sha256) {
  if (sha256 != sha256_ || std::ranges::count(borrowed_, git_folder) > 0) return;
  borrowed_.push_back(git_folder);
  const auto list = open_file(folder() / "objects/info/alternates", O_WRONLY | O_CREAT | O_APPEND, 0600);
  write_all(list.get(), quoted_for_git((git_folder / "objects").native()) + "\n",
            "a file in the state folder");
}

bool ScratchRepository::borrows_file(const std::string& path) const {
  return std::ranges::any_of(borrowed_,
                             [&](const auto& other) { return ::access((other / path).c_str(), R_OK) == 0; });
}

void ScratchRepository::set_shallow(const ObjectIds& commits) const {
  ::unlink((folder() / "shallow").c_str());
  if (!commits.empty()) replace_file(folder() / "shallow", id_lines(commits));
}

UniqueFd ScratchRepository::pack(const ObjectIds& wanted, const ObjectIds& known) const {
  const auto name = line({"pack-objects", "-q", "--revs", "--delta-base-offset", "outgoing"},
                         id_lines(wanted) + id_lines(existing(known), "^"));
  const auto path = folder() / ("outgoing-" + name + ".pack");
  auto file = open_file(path, O_RDONLY);
  ::unlink(path.c_str());
  return file;
}

std::string ScratchRepository::edit_tree(const std::string& tree, const std::string& index_info) const {
  ::unlink((folder() / "index").c_str());
  run({"read-tree", tree});
  run({"update-index", "-z", "--index-info"}, index_info);
  return line({"write-tree", "--missing-ok"});
}

std::string ScratchRepository::fixed_commit(const std::string& tree, const std::string& parent,
                                            const std::string& subject) const {
  // A walk of the history assumes that no commit is much older than its parent.
  const auto time = parent.empty() ? "" : line({"log", "-1", "--format=%ct", parent});
  const auto ident = "sandboxctl <sandboxctl@sandbox.invalid> " + (time.empty() ? "1" : time) + " +0000\n";
  return write_object("commit", "tree " + tree + "\n" + (parent.empty() ? "" : "parent " + parent + "\n") +
                                    "author " + ident + "committer " + ident + "\n" + subject + "\n");
}

void add_checked_pack(const Git& git, const UniqueFd& pack, const ObjectIds& tips, const ObjectIds& known) {
  constexpr std::size_t header_size = 12;
  const bool is_empty = read_from_start(pack.get(), header_size).ends_with(std::string(4, '\0'));
  const GitArguments index{"index-pack", "--strict", "--stdin"};
  if (!is_empty) git.require_success(index, git.attempt(index, {.input_fd = pack.get()}));
  git.run({"rev-list", "--objects", "--quiet", "--stdin"},
          id_lines(tips) + id_lines(git.existing(known), "^"));
}

ObjectIds shallow_commits(const std::filesystem::path& git_folder) {
  ObjectIds commits;
  for (auto& id : records_in(read_whole_file(git_folder / "shallow").value_or(""))) {
    if (is_object_id(id)) commits.insert(std::move(id));
  }
  return commits;
}

}  // namespace sandboxctl::workspace
