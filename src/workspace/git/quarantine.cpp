// The part of AgentRepository that copies objects and indexes out of the sandbox.
#include <unistd.h>

#include <algorithm>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/git/agent_repository.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::uint64_t largest_agent_index = 1 * GiB;

// Gives the id of a loose object's file, from its path in `objects`.
std::string loose_object_id(std::string path) {
  if (path.size() < 3 || path[2] != '/') return {};
  path.erase(2, 1);
  return is_object_id(path) ? path : "";
}

bool is_pack_file(const std::string& path) {
  return parent_path(path) == "pack" && (path.ends_with(".pack") || path.ends_with(".idx"));
}

}  // namespace

ScratchRepository& AgentRepository::quarantine() {
  if (quarantine_) return *quarantine_;
  auto made = std::make_unique<ScratchRepository>(tracked_.state, refs_.sha256);
  if (user() != nullptr) made->borrow_from(user()->common_folder(), user()->is_sha256());
  // The agent may have moved or cloned any repository that it started with.
  for (const auto& start : start_repositories(tracked_))
    made->borrow_from(start.snapshot, uses_sha256(start.snapshot));
  made->set_shallow(refs_.shallow);
  quarantine_ = std::move(made);
  return *quarantine_;
}

std::map<std::string, std::string> AgentRepository::lacking_objects(const GuestFiles& files,
                                                                    const std::string& prefix) {
  std::map<std::string, std::string> lacking;
  std::map<std::string, std::string> loose;
  ObjectIds ids;
  for (const auto& [path, entry] : files) {
    if (entry.kind != tree::Kind::file || !path.starts_with(prefix)) continue;
    const auto inner = path.substr(prefix.size());
    const auto id = loose_object_id(inner);
    if ((id.empty() && !is_pack_file(inner)) || quarantine().borrows_file("objects/" + inner)) continue;
    lacking[path] = "objects/" + inner;
    if (!id.empty()) loose[*ids.insert(id).first] = path;
  }
  for (const auto& id : quarantine().existing(ids)) lacking.erase(loose[id]);
  return lacking;
}

void AgentRepository::load_objects() {
  if (has_objects_) return;
  // The refs were read after the first listing, and may name newer objects.
  files_ = git_folder_.list();
  git_folder_.copy(lacking_objects(files_, "objects/"), quarantine().folder());
  constexpr std::size_t max_alternates = 16;
  for (std::size_t at = 0; at < std::min(refs_.alternates.size(), max_alternates); ++at) {
    const auto path = path_in_mount(tracked_, child_path(place_.git_folder, "objects"), refs_.alternates[at]);
    if (!path) continue;
    const GuestFolder other{*client_, child_path(tracked_.mount.guest, *path)};
    other.copy(lacking_objects(other.list(), ""), quarantine().folder());
  }
  has_objects_ = true;
}

bool AgentRepository::load_index(const std::string& folder) {
  const auto index = child_path(folder, "index");
  if (!files_.contains(index)) return false;
  if (files_.at(index).size > largest_agent_index) {
    fail(ErrorCode::limit_exceeded, "an index of the agent's is over " + format_size(largest_agent_index),
         "remove it from the git folder in the sandbox, and run 'git reset'");
  }
  std::map<std::string, std::string> wanted{{index, "index"}};
  const auto shared = child_path(folder, "sharedindex.");
  for (auto file = files_.lower_bound(shared); file != files_.end() && file->first.starts_with(shared);
       ++file) {
    if (is_object_id(file->first.substr(shared.size()))) wanted[file->first] = last_name(file->first);
  }
  const auto copy = quarantine().folder() / "index";
  ::unlink(copy.c_str());
  git_folder_.copy(wanted, quarantine().folder());
  return ::access(copy.c_str(), F_OK) == 0;
}

void AgentRepository::load_reftable() {
  load_objects();
  ScratchRepository tables{tracked_.state, refs_.sha256};
  tables.borrow_from(quarantine().folder(), refs_.sha256);
  std::map<std::string, std::string> wanted;
  for (const auto& file : files_) {
    if (parent_path(file.first) == "reftable") wanted[file.first] = file.first;
  }
  git_folder_.copy(wanted, tables.folder());
  // The list names files, which must not be the host's.
  for (const auto& name :
       records_in(read_whole_file(tables.folder() / "reftable/tables.list").value_or(""))) {
    if (wanted.contains("reftable/" + name)) continue;
    fail(ErrorCode::io_error,
         "a repository of the agent's lacks the table " + in_quotes(printable(name.substr(0, 100))),
         "run 'git fsck' in the sandbox");
  }
  read_reftable(tables, refs_);
}

// Only its remote has the old files of a partial clone, so one that the agent made is taken as a shallow
// clone.
void AgentRepository::cut_history_of_partial_clone() {
  const auto is_promisor = [](const auto& file) { return file.first.ends_with(".promisor"); };
  if (place_.start || std::ranges::none_of(files_, is_promisor)) return;
  const auto is_remote = [](const auto& ref) { return ref.first.starts_with("refs/remotes/"); };
  ObjectIds remote;
  for (const auto& ref : refs_.refs) {
    if (is_remote(ref)) remote.insert(ref.second);
  }
  if (remote.empty()) return;
  load_objects();
  std::erase_if(refs_.refs, is_remote);
  const auto tips = refs_.tips();
  std::string peeled;
  for (const auto& tip : tips) peeled += tip.id + "^{}\n";
  const auto commits = records_in(quarantine().run({"cat-file", "--batch-check=%(objectname)"}, peeled));
  ObjectIds own;
  for (auto& id : records_in(quarantine().run({"rev-list", "--boundary", "--ignore-missing", "--stdin"},
                                              peeled + id_lines(remote, "^")))) {
    if (id.starts_with('-')) {
      refs_.shallow.insert(id.substr(1));
    } else {
      own.insert(std::move(id));
    }
  }
  for (std::size_t at = 0; at < tips.size(); ++at) {
    if (own.contains(commits.at(at)) || !is_object_id(commits[at])) continue;
    // A clone's tags come packed, and one that is made later does not.
    if (tips[at].is_tag() && !files_.contains(tips[at].ref)) {
      refs_.refs.erase(tips[at].ref);
    } else {
      refs_.shallow.insert(commits[at]);
    }
  }
  quarantine().set_shallow(refs_.shallow);
}

std::uint64_t AgentRepository::size() {
  std::uint64_t bytes = 0;
  for (const auto& lacking : lacking_objects(files_, "objects/")) bytes += files_.at(lacking.first).size;
  for (const auto& [path, entry] : files_) {
    if (path.starts_with("lfs/objects/") && !quarantine().borrows_file(path)) bytes += entry.size;
  }
  return bytes;
}

}  // namespace sandboxctl::workspace
