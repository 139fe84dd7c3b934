#include "workspace/checkpoint/unapplied.h"

#include "workspace/patch.h"
#include "workspace/stored_rows.h"

namespace sandboxctl::workspace {

UnappliedVersions::UnappliedVersions(const MountChanges& mount, const Packs& packs,
                                     const std::vector<SavedTree>& all, const IndexLookup& in_agents_index)
    : mount_(mount), packs_(packs) {
  if (!mount.baseline.file_name.empty()) return;
  std::set<std::string> paths;
  for (const auto& tree : all) paths.merge(SavedMount{mount.tracked, tree, packs}.possible_changes());
  ignored_ = find_ignored(
      {mount.guest, mount.tracked, mount.changes.host, mount.layer, mount.base, in_agents_index}, paths);
}

std::optional<HistoryFile> UnappliedVersions::keep_file(SavedMount& saved, const std::string& path,
                                                        BlobStore& contents) const {
  auto edit = read_host_side(saved.host, path);
  if (auto file = saved.read(path)) {
    edit.guest = version_of(file);
    edit.content = std::move(file->content);
  }
  const auto applied = mount_.baseline.agreed.find(path);
  if (edit.guest == edit.host || (applied != mount_.baseline.agreed.end() && applied->second == edit.guest))
    return std::nullopt;
  const auto first = saved.base.find(edit);
  edit.base = first.version;
  reconcile(edit, saved.host, first.content);
  if (!edit.is_pending()) return std::nullopt;
  return keep_versions(contents, HistoryKind::checkpoints, mount_.changes, edit);
}

HistoryFolder UnappliedVersions::keep(const SavedTree& tree, BlobStore& contents) {
  SavedMount saved{mount_.tracked, tree, packs_};
  for (const auto& [path, time] : mount_.baseline.undone) {
    const auto known = saved.baseline.undone.find(path);
    if (known == saved.baseline.undone.end() || known->second != time) saved.baseline.forget_agreed(path);
  }
  HistoryFolder folder{saved.host.root(), mount_.tracked.index};
  for (const auto& path : saved.possible_changes()) {
    if (ignored_.contains(path) || mount_.is_off_limits(path)) continue;
    const auto agreed = saved.baseline.agreed.find(path);
    const auto [known, is_new] =
        seen_.try_emplace({path, saved.identity(path),
                           agreed != saved.baseline.agreed.end() ? "=" + to_text(agreed->second) : ""});
    auto& file = known->second;
    if (is_new) file = keep_file(saved, path, contents);
    if (file) folder.files.push_back(*file);
  }
  return folder;
}

}  // namespace sandboxctl::workspace
