// The calls of WorkspaceSession that come before a sandbox is removed.
#include <algorithm>

#include "base/text.h"
#include "lifecycle/work/session_mount.h"
#include "workspace/mount_apply.h"
#include "workspace/shown.h"

namespace sandboxctl::lifecycle {
namespace {

// Keeping a large cache would slow every stop, and push the user's own files out of the history.
constexpr std::uint64_t max_cache_bytes_kept = 32 * MiB;
constexpr std::size_t max_cache_files_kept = 2000, max_ignored_named = 20;

struct IgnoredSet {
  std::set<std::string> paths;
  std::uint64_t bytes = 0;
};

IgnoredSet written_ignored_files(const workspace::MountChanges& mount, bool in_caches) {
  IgnoredSet set;
  for (const auto& [path, file] : mount.ignored) {
    if (file.is_cache != in_caches || !mount.layer.has_leaf(path)) continue;
    set.paths.insert(path);
    set.bytes += mount.layer.entries.at(path).size;
  }
  return set;
}

// Gives false if the caches are left out.
bool find_ignored_to_keep(workspace::MountChanges& mount) {
  auto kept = written_ignored_files(mount, false);
  auto caches = written_ignored_files(mount, true);
  const bool keeps_caches =
      caches.bytes <= max_cache_bytes_kept && caches.paths.size() <= max_cache_files_kept;
  if (keeps_caches) kept.paths.merge(caches.paths);
  mount.find_ignored_files(kept.paths);
  return keeps_caches;
}

std::string list_ignored(std::vector<IgnoredPath> groups) {
  const auto more = groups.size() - std::min(groups.size(), max_ignored_named);
  groups.resize(groups.size() - more);
  std::string text;
  for (const auto& group : groups) text += "\n  " + to_string(group);
  return more == 0 ? text : text + "\n  and " + std::to_string(more) + " more";
}

}  // namespace

WorkSummary WorkspaceSession::summarise() {
  WorkSummary summary;
  std::size_t changes = 0;
  std::uint64_t ignored_bytes = 0;
  std::vector<std::string> refs;
  for (auto& mount : mounts()) {
    workspace::forget_shown_if_outdated(mount.files.tracked.state, actions());
    mount.classify();
    const auto count = mount.files.count();
    changes += count.files;
    ignored_bytes += written_ignored_files(mount.files, false).bytes;
    auto unfetched = mount.git.unfetched();
    summary.bytes += count.bytes + (unfetched.empty() ? 0 : mount.git.size());
    std::ranges::move(unfetched, std::back_inserter(refs));
  }
  summary.bytes += ignored_bytes;
  summary.has_commits = !refs.empty();
  summary.has_large_ignored_files = ignored_bytes > workspace::history_size_limit;

  std::vector<std::string> parts;
  if (changes > 0)
    parts.push_back(std::to_string(changes) + (changes == 1 ? " unapplied change" : " unapplied changes"));
  if (!refs.empty()) parts.push_back("unfetched commits on " + join(refs, ", ").substr(0, 200));
  if (summary.has_large_ignored_files)
    parts.push_back(format_size(ignored_bytes) + " of ignored files, too much for the undo history");
  summary.text = join(parts, " and ");
  return summary;
}

void WorkspaceSession::keep_ignored_files() {
  std::vector<workspace::MountEdits> edited;
  std::vector<IgnoredPath> kept, dropped;
  for (auto& mount : mounts()) {
    auto& files = mount.files;
    mount.classify();
    const bool keeps_caches = find_ignored_to_keep(files);
    workspace::IgnoredFiles in_history, left_out;
    for (const auto& edit : files.changes.edits) in_history.insert(*files.ignored.find(edit.path));
    std::ranges::copy_if(files.ignored, std::inserter(left_out, left_out.end()),
                         [&](const auto& file) { return !keeps_caches && file.second.is_cache; });
    std::ranges::move(group_ignored(in_history, files.layer), std::back_inserter(kept));
    std::ranges::move(group_ignored(left_out, files.layer), std::back_inserter(dropped));
    if (!files.changes.edits.empty()) edited.push_back({files.tracked.index, &files.changes});
    workspace::remove_emptied_folders(files);
  }
  const auto& context = access_.context();
  if (!edited.empty()) {
    workspace::History{context.state.path()}.record({access_.name(), access_.instance()},
                                                    workspace::HistoryKind::ignored, edited);
    context.emit(EventLevel::progress,
                 "these ignored files were not applied; for a week 'sandboxctl apply --all " +
                     access_.name() + "' still brings them:" + list_ignored(kept));
  }
  if (!dropped.empty())
    context.emit(EventLevel::progress, "these caches are not kept:" + list_ignored(dropped));
}

}  // namespace sandboxctl::lifecycle
