#include "workspace/start/git_folders.h"

#include <fcntl.h>
#include <unistd.h>

#include <sandboxctl/error.h>

#include "base/folder.h"
#include "base/text.h"
#include "client/files.h"
#include "tree/packer.h"
#include "workspace/ignore.h"
#include "workspace/mount_filter.h"
#include "workspace/start/guest_config.h"
#include "workspace/start/snapshot_builder.h"
#include "workspace/start/snapshot_git.h"
#include "workspace/start/work_trees.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_repositories = 5000;

std::optional<StartRepository> repository_around(const fs::path& folder) {
  const auto outer = is_git_path(folder.native()) ? std::nullopt : Repository::holding(folder.parent_path());
  if (!outer || outer->top() == folder) return std::nullopt;
  return StartRepository{"", outer->top(), folder.lexically_relative(outer->top()), {}, {}};
}

// A root caller's agent may be anyone.
LinkRules link_rules_for(const Tracked& tracked, const std::stop_token& stop) {
  if (!tracked.is_overlay()) return {.stop = stop};
  return {.reader = ::geteuid() == 0 ? static_cast<uid_t>(-1) : ::geteuid(), .stop = stop};
}

// Under `cow` the objects stay where they are, and the git folder borrows them.
bool is_uploaded_from_snapshot(const std::string& path, bool borrows) {
  if (path == alternates_file) return borrows;
  return !borrows || path == "objects/info" || path == "objects/pack" ||
         (path != "lfs" && !path.starts_with("objects/"));
}

void upload_git_folder(client::Client& client, const Tracked& tracked, const StartRepository& repository,
                       const std::string& config, const std::stop_token& stop) {
  const auto name = repository.snapshot.filename().string();
  const auto keep = [&](const tree::Found& found) {
    return is_uploaded_from_snapshot(found.entry.path, tracked.is_overlay());
  };
  const auto rewrite = [&](const tree::Found& found) -> std::optional<std::string> {
    if (found.entry.path == "config") return config;
    if (found.entry.path != alternates_file) return std::nullopt;
    return borrowed_objects_path(tracked.mount) + "/" + name + "/objects\n";
  };
  tree::Packer packer{{open_file(repository.snapshot.parent_path(), O_PATH).get(), name, {.keep = keep}},
                      tree::Contents::included,
                      rewrite};
  client::write_tree(
      client,
      {.path = tracked.mount.guest + "/" + child_path(repository.path, ".git"), .mirror = true, .stop = stop},
      [&](std::span<char> buffer) { return packer.read(buffer); });
}

}  // namespace

GitFolders::GitFolders(const Tracked& tracked, const std::stop_token& stop) {
  const auto paths = find_work_trees(tracked, stop);
  if (paths.size() > max_repositories) {
    fail(ErrorCode::limit_exceeded,
         in_quotes(tracked.mount.host.string()) + " holds over " + std::to_string(max_repositories) +
             " repositories",
         "mount a narrower folder");
  }
  if ((paths.empty() || !paths.front().empty()) && !tracked.covers(".git")) {
    if (auto outer = repository_around(tracked.mount.host)) add(tracked, std::move(*outer), stop);
  }
  const HostTree host{tracked.mount.host};
  std::optional<IgnoreRules> ignore;
  const Indexes none;
  std::optional<MountFilter> filter;
  for (const auto& path : paths) {
    if (!path.empty() && !filter) filter.emplace(host, tracked, none);
    if (filter && filter->hides_folder(path)) continue;
    replaced_.insert(child_path(path, ".git"));
    if (!path.empty() && !tracked.is_overlay() && !tracked.copies_all) {
      if (!ignore) ignore.emplace(host);
      if (ignore->ignores(path, true)) continue;
    }
    add(tracked, {path, path.empty() ? host.root() : host.root() / path, "", {}, {}}, stop);
  }
  save_start_repositories(tracked, repositories_);
}

void GitFolders::add(const Tracked& tracked, StartRepository repository, const std::stop_token& stop) {
  const auto folder = snapshots_folder(tracked.state);
  const auto name = std::to_string(repositories_.size());
  repository.snapshot = folder / name;
  try {
    if (build(tracked, repository, stop)) {
      repositories_.push_back(std::move(repository));
      return;
    }
  } catch (const Error& error) {
    // These say nothing about the repository.
    const auto code = error.code();
    if (code == ErrorCode::no_space || code == ErrorCode::cancelled || code == ErrorCode::resource_exhausted)
      throw;
    const std::string hint = error.hint();
    warnings_.push_back("the sandbox gets no git folder in " +
                        child_path(tracked.mount.guest, repository.path) + ": " + error.what() +
                        (hint.empty() ? "" : "; " + hint));
  }
  remove_tree_at(open_file(folder, O_PATH).get(), name);
}

bool GitFolders::build(const Tracked& tracked, StartRepository& repository, const std::stop_token& stop) {
  const auto source = GitSource::open(repository.host_top, tracked.mount);
  if (!build_snapshot(source, repository, link_rules_for(tracked, stop), warnings_)) return false;
  configs_.push_back(repository_config(source, !repository.prefix.empty()));
  const auto note = [&](const std::string& what, const fs::path& folder) {
    if (is_within(folder, tracked.mount.host)) return;
    notes_.push_back(printable("git in " + child_path(tracked.mount.guest, repository.path) + " gets " +
                               what + " from " + folder.string()));
  };
  note(repository.prefix.empty() ? "its history" : "this folder alone, as one commit,", source.common);
  for (const auto& objects : source.alternates) note("borrowed objects", objects);
  return true;
}

void GitFolders::upload(client::Client& client, const Tracked& tracked, const std::stop_token& stop) const {
  if (tracked.is_overlay()) {
    for (const auto& path : replaced_) {
      if (!fs::exists(tracked.state / "hidden" / path))
        remove_in_guest(client, tracked.mount.guest + "/" + path);
    }
  }
  for (std::size_t index = 0; index < repositories_.size(); ++index) {
    upload_git_folder(client, tracked, repositories_[index], configs_[index], stop);
  }
}

}  // namespace sandboxctl::workspace
