#include "backend/labels.h"
#include "base/random.h"
#include "client/routes.h"
#include "lifecycle/checkpoint/restorer.h"
#include "lifecycle/container_request.h"
#include "lifecycle/image/prepared.h"
#include "lifecycle/pending_sandbox.h"
#include "lifecycle/work/storage.h"
#include "provision/payload.h"

namespace sandboxctl::lifecycle {
namespace {

bool fills_from_host(const StartRequest& request) {
  return request.restorer == nullptr && !request.continued;
}

state::Record first_record(const StartRequest& request) {
  return {.token = random_hex(32),
          .warnings = request.warnings,
          .spec = request.spec,
          .agent = request.base.agent,
          .fork_images = request.restorer != nullptr ? request.restorer->checkpoint.record.fork_images
                                                     : std::vector<std::string>{},
          .engine = request.context->backend->address(),
          .image_user = request.base.image.user,
          .whole_copies = request.whole_copies,
          .volume_packs = request.restorer != nullptr ? request.restorer->packs_below_copies()
                                                      : std::vector<std::string>{},
          .is_resumable = request.spec.durable,
          .is_service = request.base.skip_agent_account,
          .service = request.group.options};
}

// Each volume is noted before it is made, so that a sweep finds it.
void create_folder(PendingSandbox& pending) {
  const auto& request = pending.request;
  const auto& folder = pending.folder;
  folder.create(request.base.image.id);
  const auto& service = pending.record.service;
  for (const auto& volume : service.volumes) {
    using enum state::GroupVolume::Kind;
    if (volume.kind == kept || volume.kind == shared)
      folder.note(state::Shared::volume, service.name_of(volume));
  }
  pending.record.volumes = request.context->backend->select_volumes(
      request.spec, name_work_volumes(request.spec, pending.instance));
  for (const auto& volume : pending.record.volumes) folder.note(state::Shared::volume, volume.second);
  if (request.waits_in_pool) folder.mark_pooled();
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
  if (request.restorer != nullptr) request.restorer->describe_volumes(launch.container.volumes);
  if (!base.is_ready()) launch.preparation = {base.account(), request.spec.sudo};
  if (base.missing) {
    launch.install = [&request, missing = *base.missing](client::Client& builder) {
      install(builder, missing, request.context->emit, request.stop);
    };
  }
  if (!request.waits_in_pool) launch.ttl = backend_ttl(pending.record);
  launch.disk = request.group.disk;
}

void describe_continuation(backend::Launch& launch, const Continued& continued) {
  launch.resumed = continued.resumed;
  if (!launch.resumed.empty()) launch.preparation.reset();
  launch.server.last_process_id = continued.last_process_id;
  launch.container.ports.clear();
  for (const auto port : continued.ports) {
    if (port.guest == wire::tcp_port) {
      launch.server_port = port.local;
    } else {
      launch.container.ports.push_back(port);
    }
  }
}

std::unique_ptr<PendingSandbox> begin_sandbox(const StartRequest& request) {
  if (const auto& continued = request.continued) {
    auto pending = std::make_unique<PendingSandbox>(request, continued->instance, std::nullopt);
    pending->record = continued->record;
    pending->record.spec.durable = request.spec.durable;
    // Root in the sandbox may have deleted the link to the owner.
    const auto& folder = pending->folder;
    if (!exists(folder.control_dir() / wire::owner_pipe_name) && exists(folder.owner_lock()))
      folder.show_owner(folder.owner_lock());
    return pending;
  }
  const auto instance = request.instance.empty() ? state::new_instance() : request.instance;
  auto pending = std::make_unique<PendingSandbox>(
      request, instance, state::OwnerLock::make(request.context->state.of(instance).owner_lock()));
  pending->record = first_record(request);
  return pending;
}

std::unique_ptr<PendingSandbox> launch_with_these_mounts(const StartRequest& asked) {
  const auto& context = *asked.context;
  auto pending = begin_sandbox(asked);
  const auto& request = pending->request;
  auto& record = pending->record;
  record.payload_version = provision::payload_version();
  if (request.restorer != nullptr) record.packs = request.restorer->packs_below();
  pending->container = {.name = backend::container_name(request.spec.name),
                        .labels = backend::make_labels(request.spec, pending->instance, context.state.id())};
  if (record.service.is_sidecar) pending->container.labels[backend::sidecar_label] = record.service.group;

  backend::Launch launch{request.spec, pending->folder, request.steps()};
  launch.steps.attempt("create", [&] {
    if (!request.continued) create_folder(*pending);
    if (request.restorer != nullptr) request.restorer->prepare(record, pending->folder);
    if (!request.waits_in_pool && fills_from_host(request)) pending->begin_fills();
    describe_launch(launch, *pending);
    if (request.continued) describe_continuation(launch, *request.continued);
  });
  auto launched = context.backend->launch(launch);

  if (request.spec.root || request.spec.sudo) client::keep_spare_socket(pending->folder.control_dir());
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
  if (fills_from_host(request)) replace_rootless_overlays(request);
  try {
    return launch_with_these_mounts(request);
  } catch (const UsageError& error) {
    const auto overlays = std::ranges::count(request.spec.mounts, MountMode::cow, &Mount::mode);
    // A fork's overlay holds its parent's changes, which a copy would not.
    if (error.code() != ErrorCode::mount_refused || overlays == 0 || !fills_from_host(request)) throw;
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
