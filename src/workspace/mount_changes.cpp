#include "workspace/mount_changes.h"

#include <algorithm>
#include <utility>

#include "base/folder.h"
#include "workspace/moved_files.h"
#include "workspace/patch.h"
#include "workspace/renames.h"
#include "workspace/repository.h"
#include "workspace/text_merge.h"

namespace sandboxctl::workspace {
namespace {

// An apply that was killed has written some of what it intended.
Baseline& finish_interrupted_apply(Baseline& baseline, const HostTree& host) {
  for (const auto& [path, intent] : std::exchange(baseline.intended, {})) {
    if (host.version(path) == intent.written) baseline.agree(path, intent.guest);
  }
  return baseline;
}

// An overlay shows the agent a file that the user makes after the start, and the agent may add lines to it.
bool goes_on_from_host(const Edit& edit, const HostTree& host) {
  if (edit.host.mode != edit.guest.mode || edit.host.mode == Version::link) return false;
  if (host.size(edit.path) > std::min<std::uint64_t>(edit.content.bytes.size(), largest_merged_file))
    return false;
  const auto users = host.content(edit.path);
  return users.ends_with('\n') && edit.content.bytes.starts_with(users);
}

}  // namespace

MountChanges::MountChanges(const Guest& its_guest, const Tracked& its_mount)
    : guest(its_guest),
      tracked(its_mount),
      baseline(load_baseline(tracked.state)),
      changes{.host = open_host_tree(tracked, baseline), .guarded = tracked.guarded},
      base(tracked, finish_interrupted_apply(baseline, changes.host), changes.host),
      layer(read_layer(guest, tracked, baseline, changes.host, base)) {
  if (const auto repository = Repository::holding(changes.host.root()))
    git_folder_ = repository->common_folder();
  for (const auto& [path, entry] : layer.entries) {
    if (entry.is_folder()) changes.kept_folders.insert(path);
  }
}

void MountChanges::classify(const IndexLookup& in_agents_index) {
  if (tracked.is_overlay()) {
    suspect_from_layer();
  } else {
    suspect_from_stamps();
  }
  for (const auto& agreed : baseline.agreed) changes.applied.push_back(agreed.first);
  suspects_.insert(changes.applied.begin(), changes.applied.end());
  std::erase_if(suspects_,
                [&](const std::string& path) { return is_as_agreed(path) || is_off_limits(path); });
  if (baseline.file_name.empty())
    ignored = find_ignored({guest, tracked, changes.host, layer, base, in_agents_index}, suspects_);
}

void MountChanges::suspect_from_layer() {
  for (const auto& [path, entry] : layer.entries) {
    if (entry.is_leaf()) {
      suspects_.insert(path);
      if (baseline.listing.is_known_new(path) && !changes.host.folder(path)) continue;
    }
    if (entry.is_folder() && changes.host.leaf_time(path) != 0) suspects_.insert(path);
    if (layer.is_hiding(path)) suspects_.merge(base.leaves(path));
  }
  for (const auto& moved : layer.moved_files) suspects_.insert(moved.first);
}

void MountChanges::suspect_from_stamps() {
  for (const auto& [path, entry] : layer.entries) {
    const auto uploaded = baseline.uploaded.find(path);
    const bool is_as_uploaded = uploaded != baseline.uploaded.end() && uploaded->second == entry.stamp;
    if (entry.is_leaf() && !is_as_uploaded) suspects_.insert(path);
  }
  for (const auto& uploaded : baseline.uploaded) {
    if (!layer.has_leaf(uploaded.first)) suspects_.insert(uploaded.first);
  }
}

bool MountChanges::is_as_agreed(const std::string& path) const {
  if (!layer.has_leaf(path)) return !layer.moved_files.contains(path) && base.is_absent(path);
  const auto stamp = baseline.agreed_stamps.find(path);
  return stamp != baseline.agreed_stamps.end() && stamp->second == layer.entries.at(path).stamp;
}

bool MountChanges::is_off_limits(const std::string& path) const {
  const auto whole = changes.host.root() / path;
  return is_git_path(whole.native()) || (!git_folder_.empty() && is_within(whole, git_folder_)) ||
         tracked.covers(path);
}

std::optional<std::uint64_t> MountChanges::guest_size(const std::string& path) const {
  if (const auto moved = layer.moved_files.find(path); moved != layer.moved_files.end())
    return changes.host.size(moved->second);
  if (!layer.has_leaf(path)) return std::nullopt;
  const auto& entry = layer.entries.at(path);
  return entry.size + entry.target.size();
}

Edit MountChanges::classify(const std::string& path, std::optional<CapturedFile> file) {
  auto edit = read_host_side(changes.host, path);
  if (file) {
    edit.guest = {file->mode, blob_id(file->content.bytes)};
    edit.content = std::move(file->content);
    stamps[path] = std::move(file->stamp);
  }
  auto first = edit.guest == edit.host ? MergeBase::File{edit.host} : base.find(edit);
  edit.base = std::move(first.version);
  if (tracked.is_overlay() && !edit.base && edit.host && !baseline.hides(path) &&
      goes_on_from_host(edit, changes.host))
    edit.base = edit.host;
  edit.is_ignored = ignored.contains(path);
  reconcile(edit, changes.host, first.content);
  return edit;
}

std::map<std::string, CapturedFile> MountChanges::read_files(const std::set<std::string>& paths,
                                                             std::uint64_t max_bytes) {
  std::vector<std::string> in_guest;
  for (const auto& path : paths) {
    if (layer.has_leaf(path)) in_guest.push_back(layer.entries.at(path).path);
  }
  std::map<std::string, CapturedFile> files;
  for (auto& [inner, file] : capture(guest.client, tracked, in_guest, max_bytes)) {
    const auto path = child_path(baseline.file_name, inner);
    if (!paths.contains(path) || !layer.has_leaf(path)) continue;
    if (file.stamp.empty()) file.stamp = layer.entries.at(path).stamp;
    files.emplace(path, std::move(file));
  }
  for (const auto& [path, source] : layer.moved_files) {
    if (auto file = paths.contains(path) ? read_moved_file(source, changes.host, base) : std::nullopt)
      files.emplace(path, std::move(*file));
  }
  return files;
}

std::vector<Edit> MountChanges::compare(const std::set<std::string>& paths, std::uint64_t max_bytes) {
  auto files = read_files(paths, max_bytes);
  std::vector<Edit> edits;
  edits.reserve(paths.size());
  for (const auto& path : paths) {
    auto found = files.extract(path);
    edits.push_back(classify(path, found ? std::optional{std::move(found.mapped())} : std::nullopt));
  }
  return edits;
}

bool is_selected(const std::string& path, const Selection& selection) {
  return selection.paths.empty() ||
         std::ranges::any_of(selection.paths, [&](auto& chosen) { return is_at_or_below(path, chosen); });
}

void MountChanges::find(const Selection& selection) {
  auto wanted = suspects_;
  std::erase_if(wanted, [&](auto& path) {
    return !is_selected(path, selection) || (!selection.all && ignored.contains(path));
  });
  for (auto& edit : compare(wanted, selection.max_size)) changes.add(std::move(edit));
  if (!selection.all) add_moves_to_ignored_paths(selection.max_size);
  std::erase_if(ignored, [&](auto& file) { return selection.all || !is_selected(file.first, selection); });
  add_obstacles();
  std::ranges::sort(changes.edits, {}, &Edit::path);
  pair_renames(changes);
}

void MountChanges::find_ignored_files(const std::set<std::string>& paths) {
  for (auto& edit : compare(paths, UINT64_MAX)) changes.add(std::move(edit));
}

// Without its other half, such a move would be applied as the deletion of the only copy.
void MountChanges::add_moves_to_ignored_paths(std::uint64_t max_bytes) {
  std::set<std::string> deleted_paths, deleted_ids;
  std::set<std::uint64_t> deleted_sizes;
  for (const auto& edit : changes.edits) {
    if (!is_deletion(edit)) continue;
    deleted_paths.insert(edit.path);
    deleted_ids.insert(edit.base.id);
    deleted_sizes.insert(edit.base_content ? edit.base_content->bytes.size() : changes.host.size(edit.path));
  }
  if (deleted_paths.empty()) return;
  // The path tells of a move even if the file was edited on the way, as in `mv data out/`.
  const auto moved_by_path = [&](const std::string& path, const IgnoredFile& file) {
    if (deleted_paths.contains(layer.origin_of(path))) return true;
    const auto inner = file.group.ends_with('/') ? path.substr(file.group.size()) : "";
    return !file.is_cache && deleted_paths.contains(inner);
  };
  std::set<std::string> candidates;
  for (const auto& [path, file] : ignored) {
    const auto size = guest_size(path);
    if (size && (moved_by_path(path, file) || (*size > 0 && !file.is_cache && deleted_sizes.contains(*size))))
      candidates.insert(path);
  }
  for (auto& edit : compare(candidates, max_bytes)) {
    if (!moved_by_path(edit.path, ignored.at(edit.path)) && !deleted_ids.contains(edit.guest.id)) continue;
    ignored.erase(edit.path);
    edit.is_ignored = false;
    changes.add(std::move(edit));
  }
}

// A new file needs its parents to be folders, and itself not to be one. What must go for that is shown too,
// even if it was ignored or not selected.
void MountChanges::add_obstacles() {
  std::set<std::string> obstacles;
  for (const auto& edit : changes.edits) {
    if (!edit.host) obstacles.merge(changes.host.obstacles(edit.path));
  }
  for (const auto& edit : changes.edits) obstacles.erase(edit.path);
  std::erase_if(changes.alike, [&](const Edit& edit) { return obstacles.contains(edit.path); });
  for (const auto& path : obstacles) {
    if (is_off_limits(path)) continue;
    auto edit = classify(path, std::nullopt);
    // The agent never had this file, so it is the user's own, and no patch may delete it.
    if (!edit.base) {
      edit.base = unknown_version();
      reconcile(edit, changes.host, std::nullopt);
    }
    changes.edits.push_back(std::move(edit));
  }
}

bool MountChanges::differs_by_size(const std::string& path) const {
  const auto size = guest_size(path);
  if (!size) return base.is_on_host(path);
  const bool is_on_host = changes.host.leaf_time(path) != 0;
  const bool host_has_base = is_on_host ? base.is_on_host(path) : base.is_absent(path);
  if (host_has_base && (!is_on_host || changes.host.size(path) != *size)) return true;
  // A large file that has been written counts unread, unless the baseline is too old to have stamps.
  return *size > largest_merged_file &&
         (baseline.agreed_stamps.contains(path) || !baseline.agreed.contains(path));
}

ChangeCount MountChanges::count() {
  ChangeCount total;
  const auto add = [&](const std::string& path) {
    ++total.files;
    total.bytes += guest_size(path).value_or(0);
  };
  std::set<std::string> doubtful;
  for (const auto& path : suspects_) {
    if (ignored.contains(path)) continue;
    if (differs_by_size(path)) {
      add(path);
    } else {
      doubtful.insert(path);
    }
  }
  for (const auto& edit : compare(doubtful, UINT64_MAX)) {
    if (edit.is_pending()) add(edit.path);
  }
  return total;
}

}  // namespace sandboxctl::workspace
