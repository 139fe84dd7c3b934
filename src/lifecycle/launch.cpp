#include "backend/labels.h"
#include "base/random.h"
#include "base/rollback.h"
#include "lifecycle/checkpoint.h"
#include "lifecycle/container_request.h"
#include "lifecycle/image/prepared.h"
#include "lifecycle/pending_sandbox.h"
#include "lifecycle/work/storage.h"

namespace sandboxctl::lifecycle {
namespace {

state::Record first_record(const StartRequest& request) {
  return {.token = random_hex(32),
          .warnings = request.warnings,
          .spec = request.spec,
          .agent = request.base.agent,
          .fork_images =
              request.checkpoint != nullptr ? request.checkpoint->images() : std::vector<std::string>{},
          .engine = request.context->backend->address(),
          .image_user = request.base.image.user,
          .whole_copies = request.whole_copies};
}

// Each volume is noted before it is made, so that a sweep finds it.
void create_folder(PendingSandbox& pending) {
  const auto& request = pending.request;
  const auto& folder = pending.folder;
  folder.create(request.base.image.id);
  for (const auto& volume : request.group.volumes) folder.note(state::Shared::volume, volume.name);
  pending.record.volumes = request.context->backend->select_volumes(
      request.spec, name_work_volumes(request.spec, pending.instance));
  for (const auto& volume : pending.record.volumes) folder.note(state::Shared::volume, volume.second);
  if (request.waits_in_pool) folder.mark_pooled();
}

// The checkpoint has the files of the image's volumes, so those must not be filled from the image.
void start_volumes_empty(std::vector<workspace::Volume>& volumes, const Checkpoint& checkpoint) {
  for (const auto& path : checkpoint.volumes()) {
    auto volume = std::ranges::find(volumes, path, &workspace::Volume::target);
    if (volume == volumes.end()) volume = volumes.insert(volume, {path});
    volume->starts_empty = true;
  }
}

void describe_launch(backend::Launch& launch, const PendingSandbox& pending) {
  const auto& request = pending.request;
  const auto& base = request.base;
  auto mounts = workspace::attach(request.spec, pending.record.agent, pending.folder.mounts());
  launch.token = pending.record.token;
  launch.architecture = base.image.architecture;
  launch.server = server_config(pending, mounts);
  launch.container = container_request(pending, std::move(mounts));
  if (launch.server.keeps_settings) launch.container.volumes.push_back({wire::settings_folder});
  if (request.checkpoint != nullptr) start_volumes_empty(launch.container.volumes, *request.checkpoint);
  if (!base.is_ready()) launch.preparation = {base.account(), request.spec.sudo};
  if (base.missing) {
    launch.install = [&request, missing = *base.missing](client::Client& builder) {
      install(builder, missing, request.context->emit, request.stop);
    };
  }
  if (!holds_work(request.spec) && !request.waits_in_pool) launch.ttl = request.spec.ttl;
  launch.disk = request.group.disk;
}

std::unique_ptr<PendingSandbox> launch_with_these_mounts(const StartRequest& asked) {
  const auto& context = *asked.context;
  const auto instance = state::new_instance();
  auto pending = std::make_unique<PendingSandbox>(
      asked, instance, state::OwnerLock::make(context.state.of(instance).owner_lock()));
  const auto& request = pending->request;
  auto& record = pending->record = first_record(request);
  pending->container = {.name = backend::container_name(request.spec.name),
                        .labels = backend::make_labels(request.spec, instance, context.state.id())};

  // The engine mounts everything again for each upload, so the id-mapped mounts stay until the launch is
  // over.
  const Rollback unmount_idmaps{
      [dir = pending->folder.mounts().idmap_dir] { workspace::clear_idmap_dir(dir); }};
  backend::Launch launch{request.spec, pending->folder, request.steps()};
  launch.steps.attempt("create", [&] {
    create_folder(*pending);
    if (!request.waits_in_pool && request.checkpoint == nullptr) pending->begin_fills();
    describe_launch(launch, *pending);
  });
  auto launched = context.backend->launch(launch);

  record.container_id = launched.container.id;
  record.route = launched.route;
  record.distribution = launched.health.distribution;
  std::ranges::move(launched.warnings, std::back_inserter(record.warnings));
  pending->container = std::move(launched.container);
  pending->client = std::move(launched.client);
  pending->health = std::move(launched.health);
  return pending;
}

// Only real root can mount an overlay whose folders can be renamed.
void replace_rootless_overlays(StartRequest& request) {
  auto& backend = *request.context->backend;
  for (auto& mount : request.spec.mounts) {
    if (mount.mode != MountMode::cow || !backend.local_path() || !backend.info().is_rootless) continue;
    mount.mode = MountMode::copy;
    request.whole_copies.push_back(mount.guest);
  }
}

}  // namespace

std::unique_ptr<PendingSandbox> launch(StartRequest request) {
  if (request.checkpoint == nullptr) replace_rootless_overlays(request);
  try {
    return launch_with_these_mounts(request);
  } catch (const UsageError& error) {
    const auto overlays = std::ranges::count(request.spec.mounts, MountMode::cow, &Mount::mode);
    // A fork's overlay holds its parent's changes, which a copy would not.
    if (error.code() != ErrorCode::mount_refused || overlays == 0 || request.checkpoint != nullptr) throw;
    const std::string_view why = error.what();
    request.warnings.push_back("cow cannot work here, so the mount is a copy" +
                               std::string{why.substr(why.find(": "))});
  }
  for (auto& mount : request.spec.mounts) {
    if (mount.mode == MountMode::cow) mount.mode = MountMode::copy;
  }
  return launch_with_these_mounts(request);
}

}  // namespace sandboxctl::lifecycle
