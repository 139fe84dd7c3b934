#include "workspace/git/agent_repository.h"

#include <unistd.h>

#include <algorithm>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/git/graft.h"
#include "workspace/git/staged.h"
#include "workspace/host_tree.h"
#include "workspace/ignore.h"
#include "workspace/mounts.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

bool is_package_folder(std::string_view name) {
  static const std::set<std::string_view> names{"node_modules", ".venv", "venv",       "site-packages",
                                                ".tox",         ".nox",  ".cache",     ".terraform",
                                                ".gradle",      ".yarn", ".pnpm-store"};
  return names.contains(name);
}

bool has_tag(const RefValues& refs, const Tip& tip) {
  const auto ending = tip.ref.substr(tip.ref.find('/'));
  auto flat = ending;
  std::ranges::replace(flat.begin() + 1, flat.end(), '/', '-');
  if (const auto own = refs.find(tip.ref); own != refs.end() && own->second == tip.id) return true;
  // A name that clashed was fetched in its flat form.
  return std::ranges::any_of(refs, [&](const auto& ref) {
    return ref.second == tip.id && ref.first.starts_with("refs/sandboxctl/") &&
           (ref.first.ends_with(ending) || contains(ref.first, flat.substr(0, 100)) ||
            contains(ref.first, tip.id));
  });
}

}  // namespace

AgentRepository::AgentRepository(client::Client& client, Tracked tracked, RepositoryPlace place)
    : client_(&client),
      tracked_(std::move(tracked)),
      place_(std::move(place)),
      mount_(client, tracked_.mount.guest),
      git_folder_(client, child_path(tracked_.mount.guest, place_.git_folder)) {
  // A subfolder whose repository has gone is treated as a whole one.
  if (place_.start && ::access((place_.start->host_top / ".git").c_str(), F_OK) == 0)
    prefix_ = place_.start->prefix;
  if (!place_.may_be_touched || (is_package() && !is_patched_clone())) return;
  files_ = git_folder_.list();
  is_touched_ = differs_from_start();
  if (!is_touched_) return;
  refs_ = read_agent_refs(git_folder_, files_);
  if (files_.contains("reftable/tables.list")) load_reftable();
}

bool AgentRepository::differs_from_start() const {
  return std::ranges::any_of(files_, [&](const auto& file) {
    const auto& [path, entry] = file;
    if (!describes_work(path)) return false;
    struct stat status{};
    return !place_.start || ::lstat((place_.start->snapshot / path).c_str(), &status) < 0 ||
           static_cast<std::uint64_t>(status.st_size) != entry.size ||
           status.st_mtim.tv_sec != entry.modified.tv_sec || status.st_mtim.tv_nsec != entry.modified.tv_nsec;
  });
}

std::string AgentRepository::head() const {
  const auto found = refs_.heads.find("");
  return found == refs_.heads.end() ? "" : found->second.id;
}

std::string AgentRepository::start_head() const {
  return place_.start ? BareRepository{place_.start->snapshot}.resolve("HEAD") : "";
}

ObjectIds AgentRepository::start_tips() const {
  auto ids = place_.start ? ids_of(BareRepository{place_.start->snapshot}.refs()) : ObjectIds{};
  if (auto id = start_head(); !id.empty()) ids.insert(std::move(id));
  return ids;
}

std::vector<std::string> AgentRepository::guarded_paths() const {
  std::vector<std::string> paths;
  for (const auto& file : tracked_.guarded) {
    if (is_within(file, host_top())) paths.push_back(file.lexically_relative(host_top()));
  }
  return paths;
}

std::filesystem::path AgentRepository::host_top() const {
  if (place_.start && is_subfolder()) return place_.start->host_top;
  return place_.path.empty() ? tracked_.mount.host : tracked_.mount.host / place_.path;
}

const UserRepository* AgentRepository::user() {
  if (!has_looked_for_user_) {
    // The agent chose the path, and an applied link on the way may lead to any repository of the user's.
    std::error_code missing;
    const bool is_direct = is_subfolder() || (std::filesystem::is_directory(tracked_.mount.host, missing) &&
                                              HostTree{tracked_.mount.host}.folder(place_.path));
    user_ = is_direct ? UserRepository::at(host_top()) : std::nullopt;
    has_looked_for_user_ = true;
  }
  return user_ ? &*user_ : nullptr;
}

void AgentRepository::look_at_host_again() {
  has_looked_for_user_ = user_.has_value();
  unfetched_.reset();
  grafts_.reset();
  if (quarantine_ && user() != nullptr)
    quarantine_->borrow_from(user()->common_folder(), user()->is_sha256());
}

std::string AgentRepository::id_on_host(const std::string& id) {
  if (!is_subfolder()) return id;
  if (!grafts_) grafts_ = recorded_grafts(tracked_.state);
  const auto found = grafts_->find(id);
  return found == grafts_->end() ? id : found->second;
}

bool AgentRepository::is_dependency() {
  if (place_.start || place_.path.empty()) return false;
  return is_package() ? !is_touched_ : is_touched_ && is_ignored_on_host() && is_unchanged_clone();
}

bool AgentRepository::is_package() const {
  return !place_.start && std::ranges::any_of(split(place_.path, '/'), is_package_folder);
}

// A package manager may clone, or commit to a repository of its own making, but it does not do both.
bool AgentRepository::is_patched_clone() const {
  auto logs = git_folder_.read({"logs/HEAD", "logs/refs/stash"});
  return contains(logs["logs/HEAD"], "\tclone: ") &&
         (contains(logs["logs/HEAD"], "\tcommit") || !logs["logs/refs/stash"].empty());
}

bool AgentRepository::is_ignored_on_host() const {
  std::error_code missing;
  if (!std::filesystem::is_directory(tracked_.mount.host, missing)) return false;
  const HostTree host{tracked_.mount.host};
  return IgnoreRules{host}.ignores(place_.path, true);
}

bool AgentRepository::is_unchanged_clone() {
  const auto log = git_folder_.read({"logs/HEAD"})["logs/HEAD"];
  if (!contains(log, "\tclone: ") || contains(log, "\tcommit") || !refs_.stashes.empty()) return false;
  ObjectIds remote;
  ObjectIds own;
  for (const auto& tip : refs_.tips()) {
    // A clone's tags come packed, and one that is made later does not.
    const bool came_along =
        tip.ref.starts_with("refs/remotes/") || (tip.is_tag() && !files_.contains(tip.ref));
    (came_along ? remote : own).insert(tip.id);
  }
  std::erase_if(own, [&](const std::string& id) { return remote.contains(id) || refs_.peeled.contains(id); });
  if (own.empty()) return true;
  load_objects();
  const auto walk =
      quarantine().attempt({"rev-list", "-n1", "--stdin"}, {.input = id_lines(own) + id_lines(remote, "^")});
  return walk.status == 0 && walk.out.empty();
}

std::vector<Tip> AgentRepository::new_among(std::vector<Tip> tips) const {
  if (!place_.start || uses_sha256(place_.start->snapshot) != refs_.sha256) return tips;
  const BareRepository start{place_.start->snapshot};
  const auto old_refs = start.refs();
  std::erase_if(tips, [&](const Tip& tip) {
    const auto old = old_refs.find(tip.ref);
    return old != old_refs.end() && old->second == tip.id;
  });
  ObjectIds ids;
  for (const auto& tip : tips) ids.insert(tip.id);
  const auto reached = start.reached_among(ids);
  std::erase_if(tips, [&](const Tip& tip) { return !tip.is_tag() && reached.contains(tip.id); });
  return tips;
}

std::vector<Tip> AgentRepository::missing_on_host(std::vector<Tip> tips) {
  if (tips.empty() || user() == nullptr || user()->is_sha256() != refs_.sha256) return tips;
  ObjectIds ids;
  for (auto& tip : tips) {
    tip.id = id_on_host(tip.id);
    ids.insert(tip.id);
  }
  const auto reached = user()->reached_among(ids);
  const auto users_refs = user()->refs();
  std::erase_if(tips, [&](const Tip& tip) {
    return tip.is_tag() ? has_tag(users_refs, tip) : reached.contains(tip.id);
  });
  return tips;
}

const std::vector<std::string>& AgentRepository::unfetched() {
  if (unfetched_) return *unfetched_;
  std::vector<std::string> names;
  if (!is_touched_) return unfetched_.emplace();
  cut_history_of_partial_clone();
  for (const auto& tip : missing_on_host(new_among(refs_.tips()))) names.push_back(tip.shown);
  for (const auto& head : refs_.heads) {
    if (has_staged_work(*this, head.first)) names.push_back(child_path(head.first, "index"));
  }
  return unfetched_.emplace(std::move(names));
}

std::set<std::string> AgentRepository::tracked_among(const std::vector<std::string>& paths) {
  std::set<std::string> found;
  const auto heads = is_touched_ ? refs_.heads : decltype(refs_.heads){{"", {}}};
  for (const auto& head : heads) {
    const auto top = work_tree_of(head.first);
    if (!top || std::ranges::none_of(paths, [&](auto& path) { return is_at_or_below(path, *top); })) continue;
    const GitArguments list{"ls-files", "-z", "--sparse"};
    std::string listed;
    if (is_touched_) {
      if (load_index(head.first)) listed = quarantine().attempt(list, {}).out;
    } else if (place_.start) {
      listed = BareRepository{place_.start->snapshot}.run(list);
    }
    const auto names = split(listed, '\0');
    for (const auto& path : paths) {
      if (path == *top || !is_at_or_below(path, *top)) continue;
      const auto inner = std::string_view{path}.substr(top->empty() ? 0 : top->size() + 1);
      if (std::ranges::binary_search(names.begin(), names.end() - 1, inner)) found.insert(path);
    }
  }
  return found;
}

std::optional<std::string> AgentRepository::work_tree_of(const std::string& folder) const {
  if (folder.empty()) return place_.path;
  const auto found = place_.worktrees.find(last_name(folder));
  return found == place_.worktrees.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace sandboxctl::workspace
