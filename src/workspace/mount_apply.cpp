#include "workspace/mount_apply.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "workspace/apply.h"
#include "workspace/moved_files.h"
#include "workspace/stored_rows.h"
#include "workspace/text_merge.h"

namespace sandboxctl::workspace {
namespace {

bool can_be_merged(std::string_view content) {
  return content.size() <= largest_merged_file && content.find('\0') == std::string_view::npos;
}

// The overlay reads a moved file at the host's old path, which is about to change.
void copy_up_moved_files(MountChanges& mount) {
  const auto& edits = mount.changes.edits;
  std::map<std::string, CapturedFile> files;
  for (const auto& [path, source] : mount.layer.moved_files) {
    const auto edit = std::ranges::lower_bound(edits, path, {}, &Edit::path);
    if (edit != edits.end() && edit->path == path && edit->guest && edit->is_agents) {
      files[path] = {edit->guest.mode, edit->content};
    } else if (std::ranges::binary_search(edits, source, {}, &Edit::path)) {
      if (auto file = read_moved_file(source, mount.changes.host, mount.base)) files[path] = std::move(*file);
    }
  }
  for (auto& [path, stamp] : copy_up(mount.guest.client, mount.tracked, files))
    mount.stamps[path] = std::move(stamp);
}

void note_intent(MountChanges& mount) {
  auto& baseline = mount.baseline;
  BlobStore contents{agreed_contents_of(mount.tracked.state)};
  const auto keep_content = [&](const Edit& edit) {
    if (edit.guest && can_be_merged(edit.content.bytes)) contents.add(edit.guest.id, edit.content.bytes);
  };
  for (const auto& edit : mount.changes.alike) {
    keep_content(edit);
    baseline.agree(edit.path, edit.guest, mount.stamps[edit.path]);
  }
  std::set<std::string> folders;
  for (const auto& edit : mount.changes.edits) {
    folders.insert(parent_path(edit.path));
    baseline.applied[edit.path] = now();
    baseline.undone.erase(edit.path);
    if (!edit.is_agents) continue;
    keep_content(edit);
    baseline.intended[edit.path] = {edit.guest, edit.result};
  }
  for (const auto& folder : folders) baseline.listing.complete(mount.changes.host, folder, baseline.started);
  save(baseline, mount.tracked.state);
}

// An overlay syncs its upper layer when it is unmounted, which would otherwise hold up the stop.
void sync_large_layer(const MountChanges& mount) {
  const auto is_large = [](const Edit& edit) { return edit.content.bytes.size() > largest_merged_file; };
  if (mount.tracked.is_overlay() && std::ranges::any_of(mount.changes.edits, is_large))
    ::syncfs(open_file(mount.tracked.state, O_RDONLY | O_DIRECTORY).get());
}

void note_success(MountChanges& mount) {
  auto& baseline = mount.baseline;
  for (const auto& [written, intent] : std::exchange(baseline.intended, {})) {
    baseline.agree(written, intent.guest, mount.stamps[written]);
    for (auto path = written; !path.empty(); path = parent_path(path)) {
      if (mount.layer.is_hiding(path)) baseline.settled.try_emplace(path, last_tick());
    }
  }
  save(baseline, mount.tracked.state);
}

// A mounted overlay cannot list a renamed folder once the host's old one has been removed. So that one is
// moved to the state folder instead, or else stays until the sandbox goes.
bool set_empty_folder_aside(MountChanges& mount, const std::string& path) {
  const auto& host = mount.changes.host;
  const auto folder = host.folder(path);
  if (!folder || !read_folder(folder.get()).empty()) return false;
  const auto aside = mount.tracked.state / random_temp_name();
  if (::renameat(host.folder(parent_path(path)).get(), last_name(path).c_str(), AT_FDCWD, aside.c_str()) <
      0) {
    mount.baseline.emptied.insert(path);
    return false;
  }
  // A program of the user's may still be in it, and must not save files there.
  ::fchmod(folder.get(), 0555);
  return true;
}

}  // namespace

void apply_to_host(MountChanges& mount) {
  const auto& moved = mount.layer.moved_folders;
  const bool has_live_moves = mount.guest.is_running && !moved.empty();
  copy_up_moved_files(mount);
  note_intent(mount);
  write_edits(mount.changes, [&](const HostTree& host, const std::string& path) {
    const auto shows_it = [&](const auto& folder) { return is_at_or_below(path, folder.second); };
    return has_live_moves && std::ranges::any_of(moved, shows_it) ? set_empty_folder_aside(mount, path)
                                                                  : remove_empty_folder(host, path);
  });
  note_success(mount);
  sync_large_layer(mount);
  for (const auto& edit : mount.changes.edits) {
    if (edit.result) hide_in_moved_folders(mount.guest.client, mount.tracked, mount.layer, edit.path);
  }
}

void unapply(const std::filesystem::path& mount_state, const std::vector<HistoryFile>& files,
             const Changes& undone) {
  auto baseline = load_baseline(mount_state);
  BlobStore contents{agreed_contents_of(mount_state)};
  for (const auto& file : files) {
    const auto edit = std::ranges::lower_bound(undone.edits, file.path, {}, &Edit::path);
    if (edit == undone.edits.end() || edit->path != file.path) continue;
    // After a rollback, only a checkpoint may have this work.
    if (baseline.applied.erase(file.path) > 0) baseline.undone[file.path] = now();
    if (!baseline.agreed.contains(file.path) && !baseline.intended.contains(file.path)) continue;
    if (file.base && file.base == edit->guest && can_be_merged(edit->content.bytes))
      contents.add(file.base.id, edit->content.bytes);
    baseline.intended.erase(file.path);
    baseline.agree(file.path, file.base);
    baseline.undone[file.path] = now();
  }
  save(baseline, mount_state);
  sync_file_and_folder(mount_state / "baseline");
}

void remove_emptied_folders(const MountChanges& mount) {
  const auto& emptied = mount.baseline.emptied;
  std::for_each(emptied.rbegin(), emptied.rend(), [&](std::string path) {
    while (!path.empty() && !mount.changes.kept_folders.contains(path) &&
           remove_empty_folder(mount.changes.host, path))
      path = parent_path(path);
  });
}

}  // namespace sandboxctl::workspace
