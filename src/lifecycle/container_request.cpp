#include "lifecycle/container_request.h"

#include <algorithm>

#include "backend/labels.h"
#include "base/folder.h"
#include "lifecycle/work/saved.h"
#include "lifecycle/work/storage.h"
#include "spec/resolve.h"
#include "wire/config.h"

namespace sandboxctl::lifecycle {
namespace {

// A browser fills the engines' 64 MiB. Only what is written there takes memory.
constexpr std::uint64_t default_shm_size = 1 * GiB;

std::vector<std::string> workdirs(const Spec& spec, const BaseImage& base) {
  const auto& image = base.image;
  if (!spec.workdir.empty()) return {spec.workdir};
  std::vector<std::string> choices{backend::read_image_labels(image.labels).workdir, image.workdir};
  for (const auto& mount : spec.mounts) {
    if (is_directory(mount.host)) return {mount.guest, choices[0], choices[1]};
    // A lone file was put in the default folder.
    if (mount.guest.starts_with(Mount{}.guest + "/")) choices[0] = Mount{}.guest;
  }
  if (base.skip_agent_account || (spec.root && spec.plain_env)) choices.emplace_back("/");
  return choices;
}

// The working folder, and those that a lone file is copied into, which an editor must be able to write.
std::vector<std::string> folders_to_make(const Spec& spec, std::vector<std::string> folders) {
  folders.push_back(spec.workdir);
  for (const auto& mount : spec.mounts) {
    if (mount.mode == MountMode::copy && !is_directory(mount.host))
      folders.push_back(parent_path(mount.guest));
  }
  // One inside a mount is the host's, and not ours to make.
  std::erase_if(folders, [&](const std::string& folder) {
    const auto holds_it = [&](const Mount& mount) { return workspace::is_within(folder, mount.guest); };
    return folder.empty() || std::ranges::any_of(spec.mounts, holds_it);
  });
  return folders;
}

bool has_lasting_settings(const Spec& spec) {
  return !spec.env.empty() || !spec.init.empty() || spec::has_policy(spec);
}

// The server gives these to the agent.
std::vector<std::string> points_of_agent(const state::Record& record) {
  auto points = overlay_points(record.spec);
  std::ranges::move(volumes_of_single_files(record), std::back_inserter(points));
  std::ranges::copy(record.service.agent_volumes, std::back_inserter(points));
  return points;
}

std::vector<workspace::Volume> with_named_volumes(std::vector<workspace::Volume> volumes,
                                                  const state::Record& record) {
  for (auto& volume : volumes) {
    if (!record.volumes.contains(volume.target)) continue;
    volume.name = record.volumes.at(volume.target);
    volume.starts_empty = true;
  }
  for (const auto& point : volumes_of_single_files(record))
    volumes.push_back({.target = point, .name = record.volumes.at(point)});
  return volumes;
}

bool is_removed_at_end(const state::Record& record, const backend::Features& features) {
  return !record.spec.durable && !(features.keeps_ended_files && needs_container(record));
}

}  // namespace

bool holds_work(const Spec& spec) { return std::ranges::any_of(spec.mounts, workspace::is_tracked); }

std::vector<std::string> overlay_points(const Spec& spec) {
  std::vector<std::string> points;
  for (const auto& mount : spec.mounts) {
    if (mount.mode == MountMode::cow) points.push_back(mount.guest);
  }
  return points;
}

backend::HostFiles use_of_host_files(const Spec& spec) {
  const auto has = [&](MountMode mode) { return std::ranges::count(spec.mounts, mode, &Mount::mode) > 0; };
  if (has(MountMode::rw) || has(MountMode::cow)) return backend::HostFiles::write;
  return has(MountMode::ro) ? backend::HostFiles::read : backend::HostFiles::none;
}

bool needs_settings(const Spec& spec) {
  return has_lasting_settings(spec) || std::ranges::count(spec.mounts, MountMode::copy, &Mount::mode) > 0;
}

std::optional<std::chrono::milliseconds> backend_ttl(const state::Record& record) {
  return record.is_resumable || holds_work(record.spec) ? std::nullopt : record.spec.ttl;
}

Spec spec_to_continue(const state::Record& record, const state::SandboxFolder& folder) {
  auto spec = record.spec;
  spec.name = SavedNotes{folder}.name(spec.name);
  spec.route = record.route;
  spec.durable |= record.is_resumable;
  return spec;
}

wire::Lifetime lifetime_of(const Spec& spec, const state::SandboxFolder& folder,
                           const backend::Backend& backend, bool waits_in_pool) {
  auto lifetime = backend::owned_lifetime(spec.start_timeout, !backend.local_path());
  lifetime.control_dir = file_identity(folder.control_dir());
  if (spec.durable || waits_in_pool) lifetime.first_lease = {};
  lifetime.ttl = spec.ttl.value_or(std::chrono::milliseconds{});
  lifetime.idle_timeout = spec.idle_timeout.value_or(std::chrono::milliseconds{});
  lifetime.stays_for_work =
      !waits_in_pool && (spec.durable ? !backend.features().keeps_ended_files : holds_work(spec));
  lifetime.keeps_sessions = spec.durable && !waits_in_pool;
  lifetime.waits_in_pool = waits_in_pool;
  return lifetime;
}

wire::Config server_config(const PendingSandbox& pending, const workspace::Attachments& mounts) {
  const auto& request = pending.request;
  const auto& spec = request.spec;
  auto lifetime = lifetime_of(spec, pending.folder, *request.context->backend, request.waits_in_pool);
  if (request.continued && !exists(pending.folder.owner_lock())) lifetime.first_lease = {};
  return {.forbid_setid_modes = mounts.agent_writes_as_root && !spec.sudo && !spec.root,
          .agent_is_root = spec.root,
          .agent_may_sudo = spec.sudo,
          .folders = folders_to_make(spec, pending.record.service.folders),
          .overlays = points_of_agent(pending.record),
          .workdirs = workdirs(spec, request.base),
          .awaits_settings = request.restorer != nullptr || needs_settings(spec),
          .keeps_settings =
              request.waits_in_pool || spec.durable || request.continued || has_lasting_settings(spec),
          .mount_identities = mounts.mount_identities,
          .lifetime = lifetime,
          .plain_env = spec.plain_env,
          .dropped_capabilities = pending.record.service.dropped_capabilities,
          .is_sidecar = pending.record.service.is_sidecar,
          .default_user = request.group.default_user};
}

backend::ContainerRequest container_request(const PendingSandbox& pending, workspace::Attachments mounts) {
  const auto& request = pending.request;
  const auto& spec = request.spec;
  auto volumes = with_named_volumes(std::move(mounts.volumes), pending.record);
  const auto& service = pending.record.service;
  for (const auto& volume : service.volumes) {
    volumes.push_back(
        {.target = volume.target,
         .name = service.name_of(volume),
         .read_only = volume.read_only,
         .starts_empty = volume.starts_empty || request.restorer != nullptr || request.continued});
  }
  return {.name = pending.container.name,
          .image = request.base.source,
          .image_names_user = !request.base.image.user.empty(),
          .labels = pending.container.labels,
          .binds = std::move(mounts.binds),
          .volumes = std::move(volumes),
          .host_files = use_of_host_files(spec),
          .file_user = pending.record.agent,
          .network = spec.network == "public" ? "open" : spec.network,
          .network_of = request.group.network_of,
          .ports = spec.publish,
          .cpus = spec.cpus,
          .memory = spec.memory,
          .shm_size = spec.shm_size.value_or(default_shm_size),
          .pids = spec.pids,
          .allows_setuid = spec.sudo || (spec.root && !service.forbids_new_privileges),
          .cap_add = spec.cap_add,
          .runtime = spec.runtime,
          .auto_remove = is_removed_at_end(pending.record, request.context->backend->features()),
          .tmpfs = service.tmpfs,
          .hostname = service.hostname};
}

}  // namespace sandboxctl::lifecycle
