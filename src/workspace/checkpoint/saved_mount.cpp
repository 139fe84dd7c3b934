#include "workspace/checkpoint/saved_mount.h"

#include "base/folder.h"
#include "workspace/patch.h"

namespace sandboxctl::workspace {

SavedMount::SavedMount(const Tracked& tracked, const SavedTree& saved, const Packs& packs)
    : baseline(load_baseline(saved.folder)),
      host(open_host_tree(tracked, baseline)),
      base(tracked, baseline, host),
      layer{.is_overlay = tracked.is_overlay()},
      packs_(packs),
      manifest_(saved.manifest()) {
  for (const auto& entry : manifest_.entries) {
    auto path = child_path(baseline.file_name, entry.path);
    if (!path.empty() && !is_git_path(path)) layer.entries.emplace(std::move(path), entry);
  }
}

// A process can have only so many mappings.
std::optional<CapturedFile> SavedMount::read(const std::string& path) const {
  if (!layer.has_leaf(path)) return std::nullopt;
  const auto& entry = *manifest_.find(layer.entries.at(path).path);
  if (entry.kind == tree::Kind::link) return CapturedFile{Version::link, Content::of(entry.target)};
  const auto file = packs_.open(entry);
  return CapturedFile{git_mode(S_IFREG | entry.mode), entry.size < 64 * KiB
                                                          ? Content::of(read_from_start(file.get()))
                                                          : map_file(file.get())};
}

Version version_of(const std::optional<CapturedFile>& file) {
  return file ? Version{file->mode, blob_id(file->content.bytes)} : Version{};
}

std::string SavedMount::identity(const std::string& path) const {
  if (!layer.has_leaf(path)) return {};
  const auto& entry = *manifest_.find(layer.entries.at(path).path);
  return entry.pack + " " + entry.target;
}

bool SavedMount::may_have_changed(const std::string& path) const {
  if (!layer.has_leaf(path)) return layer.hides(path) && !base.is_absent(path);
  const auto& stamps = baseline.agreed.contains(path) ? baseline.agreed_stamps : baseline.uploaded;
  const auto known = stamps.find(path);
  return known == stamps.end() || known->second != layer.entries.at(path).stamp;
}

std::set<std::string> SavedMount::possible_changes() const {
  std::set<std::string> paths;
  for (const auto& [path, entry] : layer.entries) {
    if (entry.is_leaf() || host.leaf_time(path) != 0) paths.insert(path);
    if (layer.is_hiding(path)) paths.merge(base.leaves(path));
  }
  for (const auto& uploaded : baseline.uploaded) paths.insert(uploaded.first);
  for (const auto& agreed : baseline.agreed) paths.insert(agreed.first);
  std::erase_if(paths, [&](const std::string& path) { return is_git_path(path) || !may_have_changed(path); });
  return paths;
}

}  // namespace sandboxctl::workspace
