#include "workspace/layer.h"

#include <algorithm>

#include "base/folder.h"
#include "base/text.h"

namespace sandboxctl::workspace {
namespace {

// Each upper folder that may have a lower one must show the inode of the host's folder of that name.
bool merges_with_host(client::Client& client, const Tracked& tracked, const HostTree& host,
                      const std::vector<std::string>& folders) {
  if (folders.empty()) return true;
  std::map<std::string, std::string> stamps;
  try {
    for (auto& seen :
         client::list_tree(client, {.path = tracked.mount.guest, .follow_link = true, .selection = &folders}))
      stamps[seen.path] = std::move(seen.stamp);
  } catch (const FileError&) {
    return false;
  }
  return std::ranges::all_of(folders, [&](const std::string& path) {
    const auto status = host.status(path);
    return status && stamps[path].starts_with(std::to_string(status->st_ino) + " ");
  });
}

// Marks matter only once a folder of the host's has been renamed or removed, which most agents never do.
// The old place then has a deletion, a file, or a folder that is not merged with the host's.
bool needs_marks(client::Client& client, const Tracked& tracked, const std::vector<tree::Entry>& listing,
                 const Baseline& baseline, const HostTree& host) {
  std::vector<std::string> folders;
  for (const auto& entry : listing) {
    if (entry.path.empty() || is_git_path(entry.path)) continue;
    if (!entry.is_folder() && baseline.hides(entry.path)) continue;
    if (baseline.listing.is_known_new(entry.path)) {
      if (!entry.is_folder() && host.folder(entry.path)) return true;
    } else if (entry.is_folder()) {
      folders.push_back(entry.path);
    } else if (host.leaf_time(entry.path) == 0 && baseline.listing.held(entry.path) != true) {
      // A listing that was cut short knows nothing of new files either.
      if (!entry.is_leaf() || host.folder(entry.path) || baseline.listing.held(entry.path)) return true;
    }
  }
  return !merges_with_host(client, tracked, host, folders);
}

std::vector<tree::Entry> list_marked(const Guest& guest, const Tracked& tracked, const Baseline& baseline,
                                     const HostTree& host) {
  if (!tracked.is_overlay() || has_user_xattrs(tracked.state)) return list_guest_tree(guest.client, tracked);
  if (guest.is_running) {
    auto listing = list_guest_tree(guest.client, tracked);
    if (!needs_marks(guest.client, tracked, listing, baseline, host)) return listing;
  }
  return guest.list_with_marks(tracked);
}

// A redirect is a path from the overlay's top, or a name beside the folder's own former one.
std::string follow_redirect(const Layer& layer, const tree::Entry& folder) {
  const auto parent = parent_path(folder.path);
  const auto origin = layer.origin_of(parent);
  auto source = folder.target.starts_with('/') ? folder.target.substr(1)
                                               : child_path(origin.empty() ? parent : origin, folder.target);
  const auto is_odd = [](std::string_view name) { return name.empty() || name == "." || name == ".."; };
  if (std::ranges::any_of(split(source, '/'), is_odd))
    fail(ErrorCode::protocol_error,
         "the overlay has a malformed mark at " + in_quotes(printable(folder.path)));
  return source;
}

// A folder that the user made after the start is in no base, but the agent has seen it and renamed it.
std::set<std::string> leaves_to_move(const std::string& source, const Baseline& baseline,
                                     const HostTree& host, const MergeBase& base) {
  auto leaves = base.leaves(source);
  if (baseline.listing.is_known_new(source) && !baseline.settled.contains(source))
    std::ranges::move(host.leaves(source), std::inserter(leaves, leaves.end()));
  leaves.erase(source);
  return leaves;
}

}  // namespace

bool Layer::has_leaf(const std::string& path) const {
  const auto found = entries.find(path);
  return found != entries.end() && found->second.is_leaf();
}

bool Layer::is_hiding(const std::string& path) const {
  const auto found = entries.find(path);
  return is_overlay && found != entries.end() && found->second.kind != tree::Kind::folder;
}

std::string Layer::origin_of(const std::string& path) const {
  for (auto above = path; !above.empty() && !moved_folders.empty(); above = parent_path(above)) {
    if (const auto moved = moved_folders.find(above); moved != moved_folders.end())
      return moved->second + path.substr(above.size());
    if (above != path && is_hiding(above)) break;
  }
  return {};
}

Layer read_layer(const Guest& guest, const Tracked& tracked, const Baseline& baseline, const HostTree& host,
                 const MergeBase& base) {
  Layer layer{.listing = list_marked(guest, tracked, baseline, host), .is_overlay = tracked.is_overlay()};
  if (baseline.file_name.empty() && (layer.listing.empty() || !layer.listing.front().is_folder())) {
    fail(ErrorCode::not_found, "the sandbox no longer has a folder at " + tracked.mount.guest,
         "if the agent has moved one of its parents, move that back");
  }
  for (auto& entry : layer.listing) {
    auto path = child_path(baseline.file_name, entry.path);
    if (path.empty() || is_git_path(path)) continue;
    if (layer.is_overlay && entry.kind == tree::Kind::folder && !entry.target.empty()) {
      layer.moved_folders[path] = follow_redirect(layer, entry);
      entry.kind = tree::Kind::opaque_folder;
    }
    layer.entries.emplace(std::move(path), entry);
  }
  for (const auto& [folder, source] : layer.moved_folders) {
    for (const auto& leaf :
         is_git_path(source) ? std::set<std::string>{} : leaves_to_move(source, baseline, host, base)) {
      const auto path = folder + leaf.substr(source.size());
      if (!layer.entries.contains(path) && layer.origin_of(path) == leaf) layer.moved_files[path] = leaf;
    }
  }
  return layer;
}

}  // namespace sandboxctl::workspace
