#pragma once

#include <string>
#include <vector>

#include "backend/backend.h"
#include "state/folders.h"
#include "workspace/tracked.h"

// Work lies where it outlasts the container: in an overlay's upper layer, or on a named volume.
namespace sandboxctl::lifecycle {

/// Names the volumes that a new sandbox should have. The back end may not be able to give them.
backend::VolumeNames name_work_volumes(const Spec& spec, const std::string& instance);
bool is_work_volume(const std::string& name, const std::string& instance);
/// Gives the mount points of the volumes that hold the spec's single-file mounts, and are not themselves
/// mounts of the spec.
std::vector<std::string> volumes_of_single_files(const state::Record& record);

/// Gives those, the image's VOLUMEs that no mount covers, and a service's tmpfs and the volumes that it
/// keeps.
std::vector<std::string> volumes_of(const state::Record& record, const backend::Image& image);

/// Gives the mount point of the overlay or volume in which a tracked mount lies. It is empty for a mount that
/// only the container holds.
std::string storage_of(const Mount& mount, const state::Record& record);
/// Says whether the work in any mount would be lost with the container.
bool needs_container(const state::Record& record);

workspace::Tracked tracked_mount_of(const state::Record& record, std::size_t index,
                                    const state::SandboxFolder& folder);
std::vector<workspace::Tracked> tracked_mounts_of(const state::Record& record,
                                                  const state::SandboxFolder& folder);

/// Describes what is left of a sandbox that is not running.
struct StoredWork {
  /// The record's `volumes` are those that exist and hold a mount, including the container's unnamed ones.
  state::Record record{};
  /// These are the ended container, if there is one, and the paths of the single files that lie in its root.
  std::string container_id{};
  std::vector<std::string> single_files{};
  /// These are the mount points of the copies that are gone. An empty volume in the place of one would look
  /// as if the agent had deleted every file.
  std::vector<std::string> lost{};
};

StoredWork find_stored_work(backend::Backend& backend, state::Record record, const std::string& instance,
                            const std::optional<backend::Container>& ended);

}  // namespace sandboxctl::lifecycle
