#include "workspace/merge_base.h"

#include <algorithm>

#include "base/folder.h"
#include "workspace/patch.h"

namespace sandboxctl::workspace {

HostTree open_host_tree(const Tracked& tracked, const Baseline& baseline) {
  const auto root = baseline.file_name.empty() ? tracked.mount.host : tracked.mount.host.parent_path();
  if (is_directory(symlink_status(root))) return HostTree{root};
  std::filesystem::create_directory(tracked.state / "no-folder");
  return HostTree::missing(root, tracked.state / "no-folder");
}

MergeBase::MergeBase(const Tracked& tracked, const Baseline& baseline, const HostTree& host)
    : tracked_(tracked),
      baseline_(baseline),
      host_(host),
      agreed_contents_(agreed_contents_of(tracked.state)) {}

bool MergeBase::is_on_host(const std::string& path) const {
  const auto time = host_.leaf_time(path);
  if (time == 0 || time > baseline_.started || baseline_.agreed.contains(path) || baseline_.hides(path))
    return false;
  if (!tracked_.is_overlay() && !baseline_.uploaded.contains(path)) return false;
  return !baseline_.file_name.empty() ||
         !baseline_.listing.is_another_folder(host_, parent_path(path), baseline_.started);
}

// Under `copy`, a host file that never went in is one that the agent knows nothing of.
bool MergeBase::is_absent(const std::string& path) const {
  if (const auto agreed = baseline_.agreed.find(path); agreed != baseline_.agreed.end())
    return !agreed->second;
  if (!tracked_.is_overlay()) return !baseline_.uploaded.contains(path);
  if (baseline_.hides(path)) return true;
  const auto time = host_.leaf_time(path);
  if (time == 0) return !baseline_.listing.may_have_held(host_, path, baseline_.started);
  if (is_on_host(path)) return false;
  if (const auto held = baseline_.listing.held(path)) return !*held;
  // Where the listing is silent, an apply has still taken away all that the agent could have had.
  for (auto above = path; !above.empty(); above = parent_path(above)) {
    const auto settled = baseline_.settled.find(above);
    if (settled != baseline_.settled.end() && time > settled->second) return true;
  }
  return false;
}

std::set<std::string> MergeBase::leaves(const std::string& path) const {
  std::set<std::string> all{path};
  if (!baseline_.hides(path)) {
    std::ranges::move(host_.leaves(path), std::inserter(all, all.end()));
    std::ranges::move(baseline_.listing.leaves_below(path), std::inserter(all, all.end()));
  }
  const auto& agreed = baseline_.agreed;
  for (auto at = agreed.lower_bound(path + "/"); at != agreed.end() && is_at_or_below(at->first, path); ++at)
    all.insert(at->first);
  std::erase_if(all, [&](const std::string& leaf) { return is_absent(leaf); });
  return all;
}

MergeBase::File MergeBase::from_start(const std::string& path) {
  if (!start_) start_.emplace(tracked_);
  auto file = start_->find(path);
  if (!file) return {unknown_version()};
  return {{file->mode, blob_id(file->content)}, Content::of(std::move(file->content))};
}

MergeBase::File MergeBase::find(const Edit& edit) {
  if (is_absent(edit.path)) return {};
  if (is_on_host(edit.path)) return {edit.host};
  const auto agreed = baseline_.agreed.find(edit.path);
  if (agreed == baseline_.agreed.end()) return from_start(edit.path);

  const auto& version = agreed->second;
  if (version == edit.host) return {version};
  if (auto content = agreed_contents_.find(version.id)) return {version, std::move(content)};
  // An undo can make the start's version the agreed one again.
  auto first = from_start(edit.path);
  return {version, first.version.id == version.id ? std::move(first.content) : std::nullopt};
}

}  // namespace sandboxctl::workspace
