#include "workspace/tracked.h"

#include <algorithm>

#include "client/files.h"

namespace sandboxctl::workspace {

bool Tracked::covers(const std::string& path) const {
  return std::ranges::any_of(covered, [&](const std::string& top) { return is_at_or_below(path, top); });
}

Tracked track(const Spec& spec, std::size_t index, const MountFolders& folders) {
  const auto& mount = spec.mounts.at(index);
  return {.mount = mount,
          .state = folders.state_of(index),
          .guest_tree = mount.mode == MountMode::cow ? layer_path(index) : mount.guest,
          .covered = covered_paths(spec.mounts, index),
          .guarded = spec.source_files,
          .index = index,
          .shown_secrets = spec.show_secrets};
}

Tracked track_volume(const std::string& guest_path) {
  return {{.guest = guest_path, .mode = MountMode::copy}, {}, guest_path, {}, {}};
}

std::vector<tree::Entry> list_guest_tree(client::Client& client, const Tracked& tracked) {
  try {
    auto entries = client::list_tree(client, {.path = tracked.guest_tree,
                                              .follow_link = true,
                                              .as_layer = tracked.is_overlay(),
                                              .one_mount = true});
    std::erase_if(entries, [&](const tree::Entry& entry) { return tracked.covers(entry.path); });
    return entries;
  } catch (const FileError& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return {};
  }
}

void remove_in_guest(client::Client& client, const std::string& path) {
  try {
    client::remove_file(client, path, {.user = "0", .recursive = true});
  } catch (const FileError& error) {
    if (error.code() != ErrorCode::not_found) throw;
  }
}

}  // namespace sandboxctl::workspace
