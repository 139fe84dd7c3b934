#include "workspace/layer.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "base/folder.h"
#include "base/text.h"
#include "tree/walker.h"
#include "workspace/shared_layer.h"

namespace sandboxctl::workspace {
namespace {

// Maps folders to the inode that each shows if it is merged with a lower one.
using Inodes = std::map<std::string, std::optional<struct stat>>;

bool merges_with_lowers(client::Client& client, const Tracked& tracked, const Inodes& lowers) {
  if (lowers.empty()) return true;
  std::vector<std::string> folders;
  for (const auto& lower : lowers) folders.push_back(lower.first);
  std::map<std::string, std::string> stamps;
  try {
    for (auto& seen :
         client::list_tree(client, {.path = tracked.mount.guest, .follow_link = true, .selection = &folders}))
      stamps[seen.path] = std::move(seen.stamp);
  } catch (const FileError&) {
    return false;
  }
  return std::ranges::all_of(lowers, [&](const auto& lower) {
    return lower.second && stamps[lower.first].starts_with(std::to_string(lower.second->st_ino) + " ");
  });
}

// Marks matter only once a lower folder has been renamed or removed, which most agents never do. The old
// place then has a deletion, a file, or a folder that is not merged with the lower one.
bool needs_marks(client::Client& client, const Tracked& tracked, const std::vector<tree::Entry>& listing,
                 const Manifest& shared, const Baseline& baseline, const HostTree& host) {
  const auto top_shared =
      shared.entries.empty() ? std::nullopt : std::optional<HostTree>{shared_lowers(tracked.state).front()};
  Inodes lowers;
  for (const auto& entry : listing) {
    if (entry.path.empty()) continue;
    if (const auto* below = shared.find(entry.path); top_shared && below != nullptr) {
      if (below->is_folder() && !entry.is_folder()) return true;
      if (below->is_folder()) lowers[entry.path] = top_shared->status(entry.path);
    } else if (is_git_path(entry.path) || (!entry.is_folder() && baseline.hides(entry.path))) {
      continue;
    } else if (baseline.listing.is_known_new(entry.path)) {
      if (!entry.is_folder() && host.folder(entry.path)) return true;
    } else if (entry.is_folder()) {
      lowers[entry.path] = host.status(entry.path);
    } else if (host.leaf_time(entry.path) == 0 && baseline.listing.held(entry.path) != true) {
      // A listing that was cut short knows nothing of new files either.
      if (!entry.is_leaf() || host.folder(entry.path) || baseline.listing.held(entry.path)) return true;
    }
  }
  return !merges_with_lowers(client, tracked, lowers);
}

// The kernel hides `trusted.` attributes, with no error, from whoever may not write them.
bool host_sees_marks(const Tracked& tracked) {
  return ::geteuid() == 0 && ::setxattr(tracked.state.c_str(), "trusted.sandboxctl", "", 0, 0) == 0;
}

std::vector<tree::Entry> list_on_host(const Tracked& tracked) {
  std::vector<tree::Entry> listing;
  tree::Walker walker{open_file(tracked.state, O_PATH).get(), "upper", {.as_layer = true}};
  while (auto found = walker.next()) {
    if (!tracked.covers(found->entry.path)) listing.push_back(std::move(found->entry));
  }
  return listing;
}

std::vector<tree::Entry> list_marked(const Guest& guest, const Tracked& tracked, const Baseline& baseline,
                                     const HostTree& host) {
  if (!tracked.is_overlay() || has_user_xattrs(tracked.state)) return list_guest_tree(guest.client, tracked);
  const auto shared = shared_listing(tracked.state);
  if (guest.prefers_host && host_sees_marks(tracked)) return flatten(list_on_host(tracked), shared);
  if (guest.is_running) {
    auto listing = list_guest_tree(guest.client, tracked);
    if (!needs_marks(guest.client, tracked, listing, shared, baseline, host))
      return flatten(std::move(listing), shared);
  }
  return flatten(guest.list_with_marks(tracked), shared);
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

bool Layer::hides(const std::string& path) const {
  if (!is_overlay || entries.contains(path)) return true;
  for (auto above = parent_path(path); !above.empty(); above = parent_path(above)) {
    if (is_hiding(above)) return true;
  }
  return false;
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
