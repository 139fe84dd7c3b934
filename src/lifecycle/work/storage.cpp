#include "lifecycle/work/storage.h"

#include <algorithm>

#include "backend/labels.h"

namespace sandboxctl::lifecycle {
namespace {

std::string work_volume_prefix(const std::string& instance) { return "sandboxctl-" + instance + "-"; }

bool has_mount_at(const Spec& spec, const std::string& point) {
  return std::ranges::count(spec.mounts, point, &Mount::guest) > 0;
}

// In a record of format 1 the volumes have no names, and only the container or its mount holder knows them.
void add_unnamed_volumes(backend::Backend& backend, state::Record& record, const std::string& instance,
                         std::optional<backend::Container> holder) {
  if (!backend.features().keeps_ended_files || !needs_container(record)) return;
  if (!holder) holder = backend.find(backend::mount_holder_name(instance));
  if (holder) record.volumes.merge(holder->volumes);
  for (const auto& mount : record.spec.mounts) {
    if (mount.mode == MountMode::cow) record.volumes.erase(mount.guest);
  }
}

}  // namespace

// A volume on any folder but the default one could hide what the engine or the image needs there.
backend::VolumeNames name_work_volumes(const Spec& spec, const std::string& instance) {
  const auto usual = Mount{}.guest;
  backend::VolumeNames names;
  for (std::size_t index = 0; index < spec.mounts.size(); ++index) {
    const auto& mount = spec.mounts[index];
    if (mount.mode != MountMode::copy) continue;
    const auto name = work_volume_prefix(instance) + std::to_string(index);
    if (is_directory(mount.host)) {
      names[mount.guest] = name;
    } else if (workspace::is_within(mount.guest, usual) && !has_mount_at(spec, usual)) {
      names.emplace(usual, name);
    }
  }
  return names;
}

bool is_work_volume(const std::string& name, const std::string& instance) {
  return name.starts_with(work_volume_prefix(instance));
}

std::vector<std::string> volumes_of_single_files(const state::Record& record) {
  std::vector<std::string> points;
  for (const auto& volume : record.volumes) {
    if (!has_mount_at(record.spec, volume.first)) points.push_back(volume.first);
  }
  return points;
}

std::vector<std::string> volumes_of(const state::Record& record, const backend::Image& image) {
  const auto of_files = volumes_of_single_files(record);
  std::set<std::string> points{of_files.begin(), of_files.end()};
  for (const auto& volume : image.volumes) points.insert(workspace::normal_guest_path("/" + volume));
  std::ranges::copy(record.service.mount_points(), std::inserter(points, points.end()));
  for (const auto& volume : record.service.volumes) {
    if (volume.kind != state::GroupVolume::Kind::kept) points.erase(volume.target);
  }
  std::erase_if(points, [&](const std::string& point) { return has_mount_at(record.spec, point); });
  return {points.begin(), points.end()};
}

std::string storage_of(const Mount& mount, const state::Record& record) {
  if (mount.mode == MountMode::cow || record.volumes.contains(mount.guest)) return mount.guest;
  std::error_code unreadable;
  if (is_directory(mount.host, unreadable)) return {};
  std::string nearest;
  const auto consider = [&](const std::string& point) {
    if (point.size() > nearest.size() && workspace::is_within(mount.guest, point)) nearest = point;
  };
  for (const auto& volume : record.volumes) consider(volume.first);
  for (const auto& other : record.spec.mounts) {
    if (other.mode == MountMode::cow) consider(other.guest);
  }
  return nearest;
}

bool needs_container(const state::Record& record) {
  return std::ranges::any_of(record.spec.mounts, [&](const Mount& mount) {
    return workspace::is_tracked(mount) && storage_of(mount, record).empty();
  });
}

workspace::Tracked tracked_mount_of(const state::Record& record, std::size_t index,
                                    const state::SandboxFolder& folder) {
  auto tracked = workspace::track(record.spec, index, folder.mounts());
  tracked.copies_all = std::ranges::count(record.whole_copies, tracked.mount.guest) > 0;
  const auto prefix = tracked.mount.guest + "/";
  for (const auto& point : record.service.mount_points()) {
    if (point.starts_with(prefix)) tracked.covered.push_back(point.substr(prefix.size()));
  }
  return tracked;
}

std::vector<workspace::Tracked> tracked_mounts_of(const state::Record& record,
                                                  const state::SandboxFolder& folder) {
  std::vector<workspace::Tracked> all;
  for (std::size_t index = 0; index < record.spec.mounts.size(); ++index) {
    if (workspace::is_tracked(record.spec.mounts[index]))
      all.push_back(tracked_mount_of(record, index, folder));
  }
  return all;
}

StoredWork find_stored_work(backend::Backend& backend, state::Record record, const std::string& instance,
                            const std::optional<backend::Container>& ended) {
  add_unnamed_volumes(backend, record, instance, ended);
  StoredWork stored{record, ended && backend.features().keeps_ended_files ? ended->id : ""};
  stored.record.volumes.clear();
  for (const auto& mount : record.spec.mounts) {
    if (mount.mode != MountMode::copy) continue;
    const auto point = storage_of(mount, record);
    const auto volume = record.volumes.find(point);
    if (point.empty()) {
      (stored.container_id.empty() ? stored.lost : stored.single_files).push_back(mount.guest);
    } else if (volume != record.volumes.end() && backend.has_volume(volume->second)) {
      stored.record.volumes.insert(*volume);
    } else if (volume != record.volumes.end()) {
      stored.lost.push_back(mount.guest);
    }
  }
  return stored;
}

}  // namespace sandboxctl::lifecycle
