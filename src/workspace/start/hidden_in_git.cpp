#include "workspace/start/hidden_in_git.h"

#include <map>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/host_tree.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::uint64_t largest_secret = 1 * MiB;

std::filesystem::path loose_object(const StartRepository& repository, const std::string& id) {
  return repository.snapshot / "objects" / id.substr(0, 2) / id.substr(2);
}

// Asking git for all that is reachable is slow, so it is done only for an object that is there.
void remove_from(const StartRepository& repository, const std::map<std::string, std::string>& ids_by_file,
                 std::vector<std::string>& shown) {
  std::string asked;
  for (const auto& entry : ids_by_file) asked += entry.second + "\n";
  const auto present = git_in_snapshot(repository.snapshot, {"cat-file", "--batch-check"}, asked);
  if (!contains(present, " blob ")) return;
  const auto reachable =
      git_in_snapshot(repository.snapshot, {"rev-list", "--objects", "--no-object-names", "--all", "--reflog",
                                            "--indexed-objects", "--missing=allow-any"});
  for (const auto& [file, id] : ids_by_file) {
    if (!contains(present, id + " blob ")) continue;
    std::error_code failed;
    if (contains(reachable, id) || !remove(loose_object(repository, id), failed)) shown.push_back(file);
  }
}

}  // namespace

std::vector<std::string> remove_from_snapshots(const Tracked& tracked,
                                               const std::vector<StartRepository>& repositories,
                                               const std::vector<std::string>& files) {
  std::vector<std::string> shown;
  if (files.empty()) return shown;
  const HostTree host{tracked.mount.host};
  for (const auto& repository : repositories) {
    std::map<std::string, std::string> ids_by_file;
    for (const auto& file : files) {
      const auto size = host.size(file);
      if (!is_at_or_below(file, repository.path) || size == 0 || size > largest_secret) continue;
      try {
        if (const auto version = host.version(file)) ids_by_file[file] = version.id;
      } catch (const FileError&) {
        continue;  // git could not read it either
      }
    }
    if (!ids_by_file.empty()) remove_from(repository, ids_by_file, shown);
  }
  return shown;
}

void mark_as_absent(client::Client& client, const Tracked& tracked,
                    const std::vector<StartRepository>& repositories, const std::vector<std::string>& paths) {
  // An image with no git makes no commits.
  constexpr auto script =
      R"(git --literal-pathspecs ls-files -z -- "$@" | git update-index -z --skip-worktree --stdin)";
  for (const auto& repository : repositories) {
    std::vector<std::string> argv{"sh", "-c", script, "sh"};
    for (const auto& path : paths) {
      if (is_at_or_below(path, repository.path))
        argv.push_back(path.substr(repository.path.empty() ? 0 : repository.path.size() + 1));
    }
    if (argv.size() == 4) continue;
    client.run({.kind = wire::CommandKind::exec,
                .argv = argv,
                .cwd = child_path(tracked.mount.guest, repository.path)},
               {});
  }
}

}  // namespace sandboxctl::workspace
