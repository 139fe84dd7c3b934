#include "workspace/checkpoint/changes_since.h"

#include <algorithm>
#include <unordered_set>

#include "base/folder.h"
#include "workspace/moved_files.h"
#include "workspace/patch.h"
#include "workspace/renames.h"

namespace sandboxctl::workspace {
namespace {

// Adds the paths at which `one` may show something else than `other`.
void add_differences(const Layer& one, const Layer& other, const MergeBase& base,
                     std::set<std::string>& paths) {
  for (const auto& [path, entry] : one.entries) {
    const auto found = other.entries.find(path);
    const bool has_same_kind = found != other.entries.end() && found->second.kind == entry.kind;
    if (has_same_kind && (!entry.is_leaf() || found->second.stamp == entry.stamp)) continue;
    paths.insert(path);
    if (one.is_hiding(path) && !has_same_kind) paths.merge(base.leaves(path));
  }
  for (const auto& moved : one.moved_files) paths.insert(moved.first);
}

std::optional<CapturedFile> read_hosts(const HostTree& host, const std::string& path) {
  if (host.leaf_time(path) == 0) return std::nullopt;
  return CapturedFile{host.version(path).mode, Content::of(host.content(path))};
}

// An overlay showed the host's file as it was then. If that has changed since, the base is the best record.
Edit edit_from_checkpoint(SavedMount& saved, Time taken, const std::string& path) {
  std::optional<CapturedFile> file;
  if (saved.layer.hides(path)) {
    file = saved.read(path);
  } else if (const auto time = saved.host.leaf_time(path); time != 0 && time <= taken) {
    file = read_hosts(saved.host, path);
  } else if (auto first = saved.base.find(read_host_side(saved.host, path)); first.content) {
    file = CapturedFile{first.version.mode, std::move(*first.content)};
  } else {
    const bool is_hosts = !first.version || first.version == saved.host.version(path);
    return {.path = path,
            .base = first.version,
            .base_content = is_hosts ? std::nullopt : std::optional{unknown_content()}};
  }
  return {.path = path, .base = version_of(file), .base_content = file ? file->content : Content{}};
}

class HostScan {
 public:
  explicit HostScan(Time taken) : taken_(taken) {}

  void visit(int folder, const std::string& path, std::size_t depth) try {
    if (folder < 0 || depth > tree::deepest) return;
    if (change_time(status_of(folder)) > taken_) changed_folders_.insert(path);
    for (const auto& child : read_folder(folder)) {
      if (is_git_path(child.name)) continue;
      const auto inner = child_path(path, child.name);
      if (child.is_folder) {
        visit(open_folder_at(folder, child.name).get(), inner, depth + 1);
      } else if (const auto status = status_at(folder, child.name); status && change_time(*status) > taken_) {
        paths.insert(inner);
      }
    }
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): the agent could not read it either
  }

  // A deletion leaves only the time of the nearest folder that is still there.
  void add_deleted(const HostTree& host, const Baseline& baseline) {
    if (changed_folders_.empty()) return;
    auto known = baseline.listing.leaves_below("");
    for (const auto& applied : baseline.applied) known.push_back(applied.first);
    for (auto& path : known) {
      auto folder = parent_path(path);
      while (!changed_folders_.contains(folder) && !folder.empty() && !exists(host, folder))
        folder = parent_path(folder);
      if (changed_folders_.contains(folder) && host.leaf_time(path) == 0) paths.insert(std::move(path));
    }
  }

  std::set<std::string> paths;

 private:
  bool exists(const HostTree& host, const std::string& folder) {
    const auto [known, is_new] = existence_.try_emplace(folder);
    if (is_new) known->second = static_cast<bool>(host.folder(folder));
    return known->second;
  }

  Time taken_;
  std::unordered_set<std::string> changed_folders_;
  std::map<std::string, bool> existence_;
};

}  // namespace

void find_changes_since(MountChanges& mount, SavedMount& saved, Time taken, const Selection& selection,
                        const IndexLookup& in_agents_index) {
  const auto& layer = mount.layer;
  const auto& host = mount.changes.host;
  std::set<std::string> paths;
  add_differences(layer, saved.layer, saved.base, paths);
  add_differences(saved.layer, layer, mount.base, paths);
  std::erase_if(paths,
                [&](const auto& path) { return mount.is_off_limits(path) || !is_selected(path, selection); });
  if (!selection.all && mount.baseline.file_name.empty())
    mount.ignored =
        find_ignored({mount.guest, mount.tracked, host, layer, saved.base, in_agents_index}, paths);
  std::erase_if(paths, [&](const std::string& path) { return mount.ignored.contains(path); });

  auto files = mount.read_files(paths, selection.max_size);
  for (const auto& path : paths) {
    auto edit = edit_from_checkpoint(saved, taken, path);
    const bool shows_hosts =
        !files.contains(path) && !layer.hides(path) && !mount.baseline.agreed.contains(path);
    const auto file = files.contains(path) ? std::optional{files.at(path)}
                      : shows_hosts        ? read_hosts(host, path)
                                           : std::nullopt;
    edit.guest = edit.result = version_of(file);
    edit.host = edit.base;
    if (file) edit.content = file->content;
    if (edit.is_pending()) mount.changes.edits.push_back(std::move(edit));
  }
  mount.changes.guarded.clear();
  pair_renames(mount.changes);
}

std::vector<std::filesystem::path> host_changes_since(const Tracked& tracked, Time taken) {
  const auto baseline = load_baseline(tracked.state);
  const auto host = open_host_tree(tracked, baseline);
  HostScan scan{taken};
  if (baseline.file_name.empty()) {
    scan.visit(host.folder("").get(), "", 0);
    scan.add_deleted(host, baseline);
  } else if (const auto time = host.leaf_time(baseline.file_name); time == 0 || time > taken) {
    scan.paths.insert(baseline.file_name);
  }
  std::vector<std::filesystem::path> files;
  files.reserve(scan.paths.size());
  for (const auto& path : scan.paths) files.push_back(host.root() / path);
  return files;
}

}  // namespace sandboxctl::workspace
