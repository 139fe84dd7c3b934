#include "sandbox/requests.h"

#include <algorithm>

#include "base/folder.h"
#include "base/sha256.h"
#include "provision/payload.h"
#include "sandbox/labels.h"
#include "spec/resolve.h"
#include "wire/config.h"

namespace sandboxctl::sandbox {
namespace {

std::vector<std::string> workdirs(const Spec& spec, const Origin& origin) {
  const auto& image = origin.image;
  if (!spec.workdir.empty()) return {spec.workdir};
  std::vector<std::string> choices{read_image_labels(image.labels).workdir, image.workdir};
  for (const auto& mount : spec.mounts) {
    if (is_directory(mount.host)) return {mount.guest, choices[0], choices[1]};
    // A lone file was put in the default folder.
    if (mount.guest.starts_with(Mount{}.guest + "/")) choices[0] = Mount{}.guest;
  }
  if (origin.stays_as_is) choices.emplace_back("/");
  return choices;
}

// The working folder, and those that a lone file is copied into, which an editor must be able to write.
std::vector<std::string> folders_to_make(const Spec& spec) {
  std::vector<std::string> folders{spec.workdir};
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

std::vector<std::string> overlay_points(const Spec& spec) {
  std::vector<std::string> points;
  for (const auto& mount : spec.mounts) {
    if (mount.mode == MountMode::cow) points.push_back(mount.guest);
  }
  return points;
}

bool has_lasting_settings(const Spec& spec) {
  return !spec.env.empty() || !spec.init.empty() || spec::is_guarded(spec);
}

bool holds_work(const Spec& spec) { return std::ranges::any_of(spec.mounts, workspace::is_tracked); }

engine::HostFiles use_of_host_files(const Spec& spec) {
  const auto has = [&](MountMode mode) { return std::ranges::count(spec.mounts, mode, &Mount::mode) > 0; };
  if (has(MountMode::rw) || has(MountMode::cow)) return engine::HostFiles::write;
  return has(MountMode::ro) ? engine::HostFiles::read : engine::HostFiles::none;
}

engine::PodRequest pod_request(const Spec& spec, const Origin& origin, Access access) {
  using namespace std::chrono_literals;
  const auto slowest_start = std::chrono::ceil<std::chrono::seconds>(4 * spec.start_timeout) + 1min;
  engine::PodRequest pod{.loader = provision::loader(origin.image.architecture),
                         .upload_timeout = 65s,
                         .pull = spec.pull,
                         .pull_secrets = spec.pull_secrets,
                         .node_selector = spec.node_selector,
                         .tolerations = spec.tolerations};
  // The server keeps the exact time. This holds even if root inside has stopped it.
  if (spec.ttl && !holds_work(spec) && !access.waits_in_pool && !origin.missing)
    pod.deadline = std::chrono::ceil<std::chrono::seconds>(*spec.ttl) + slowest_start;
  return pod;
}

}  // namespace

// From inside, a lease that was cut looks like a death. Over a local socket it is almost surely one.
wire::Lifetime lifetime_of(const Spec& spec, const SandboxFolder& folder, Access access) {
  using namespace std::chrono_literals;
  return {.door = access.has_door ? file_identity(folder.door()) : "",
          .first_lease = spec.durable || access.waits_in_pool ? 0ms : (2 * spec.start_timeout) + 1min,
          .next_lease = access.is_remote ? 65s : 3s,
          .ttl = spec.ttl.value_or(0ms),
          .idle_timeout = spec.idle_timeout.value_or(0ms),
          .stays_for_work =
              (goes_when_it_ends(spec) || access.is_pod) && holds_work(spec) && !access.waits_in_pool,
          .waits_in_pool = access.waits_in_pool};
}

bool goes_when_it_ends(const Spec& spec) {
  return !spec.durable || ((spec.ttl || spec.idle_timeout) && !holds_work(spec));
}

bool needs_settings(const Spec& spec) {
  return has_lasting_settings(spec) || std::ranges::count(spec.mounts, MountMode::copy, &Mount::mode) > 0;
}

engine::ContainerRequest sandbox_request(const Spec& spec, const Record& record, const Origin& origin,
                                         const SandboxFolder& folder, Access access) {
  auto mounts = workspace::attach(spec, record.agent, folder.mounts());
  const bool is_fork = !record.fork_images.empty();
  const wire::Config config{.token_sha256 = sha256_hex(record.token),
                            .listen_on_socket = record.route == Route::socket,
                            .listen_on_tcp = record.route == Route::tcp,
                            .forbid_setid_modes = mounts.agent_writes_as_root && !spec.sudo && !spec.root,
                            .agent_is_root = spec.root,
                            .agent_may_sudo = spec.sudo,
                            .folders = folders_to_make(spec),
                            .overlays = overlay_points(spec),
                            .workdirs = workdirs(spec, origin),
                            .awaits_settings = is_fork || needs_settings(spec),
                            .keeps_settings = access.waits_in_pool || has_lasting_settings(spec),
                            .witnesses = std::move(mounts.witnesses),
                            .lifetime = lifetime_of(spec, folder, access)};
  engine::ContainerRequest request{.name = container_name(spec.name),
                                   .image = origin.source,
                                   .entrypoint = {wire::server_path},
                                   .image_names_user = !origin.image.user.empty(),
                                   .env = {{wire::config_variable, wire::encode(config)}},
                                   .binds = std::move(mounts.binds),
                                   .volumes = std::move(mounts.volumes),
                                   .host_files = use_of_host_files(spec),
                                   .file_user = record.agent,
                                   .network = spec.network,
                                   .ports = spec.publish,
                                   .cpus = spec.cpus,
                                   .memory = spec.memory,
                                   .shm_size = spec.shm_size,
                                   .pids = spec.pids,
                                   .allows_setuid = spec.sudo,
                                   .cap_add = spec.cap_add,
                                   .runtime = spec.runtime,
                                   .goes_when_it_ends = goes_when_it_ends(spec)};
  if (access.has_door) request.binds.push_back({folder.door(), wire::door_folder});
  if (config.listen_on_tcp) request.ports.push_back({.guest = wire::tcp_port});
  if (config.keeps_settings) request.volumes.push_back({wire::settings_folder});
  if (access.is_pod) request.pod = pod_request(spec, origin, access);
  return request;
}

wire::Config builder_config(const Spec& spec, const SandboxFolder& folder) {
  return {.agent_may_sudo = spec.sudo,
          .workdirs = {wire::starting_folder},
          .lifetime = lifetime_of({.start_timeout = spec.start_timeout}, folder, {.is_remote = true}),
          .is_builder = true};
}

engine::ContainerRequest keeper_request(const Record& record, const engine::Container& kept) {
  const wire::Config config{.token_sha256 = sha256_hex(record.token),
                            .forbid_setid_modes = true,
                            .agent_is_root = record.spec.root,
                            .overlays = overlay_points(record.spec)};
  return {.image = kept.image,
          .entrypoint = {wire::server_path},
          .env = {{wire::config_variable, wire::encode(config)}},
          .labels = kept.labels,
          .mounts_from = kept.id,
          .host_files = use_of_host_files(record.spec),
          .file_user = record.agent,
          .network = "none",
          .memory = record.spec.memory,
          .pids = record.spec.pids,
          .runtime = record.spec.runtime};
}

}  // namespace sandboxctl::sandbox
