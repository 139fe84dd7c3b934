#include "lifecycle/checkpoint.h"

#include "base/random.h"
#include "lifecycle/gateway/process.h"
#include "lifecycle/snapshot.h"
#include "lifecycle/start.h"
#include "lifecycle/work/access.h"

namespace sandboxctl::lifecycle {

Checkpoint::Checkpoint(const Sandbox::State& box)
    : context_(box.context), record_(context_->require_record(box.container)) {
  // take_settings changes the modes of the mounts for the later starts.
  const auto spec = record_.spec;
  const auto folder = context_->folder_of(box.container);
  const auto& spools = context_->state.path();
  auto& client = *box.client;
  take_settings(client);
  if (const GatewayFolder gateway{folder}; gateway.has_plan())
    record_.spec.policy = gateway_.emplace(gateway.load()).policy;

  // The lock comes before the freeze, as in an apply, so that the sandbox is not frozen while this waits.
  WorkAccess access{*context_, box.container};
  const client::Freeze freeze{client};
  for (std::size_t index = 0; index < spec.mounts.size(); ++index) {
    if (spec.mounts[index].mode == MountMode::ro) continue;
    const auto list_with_marks = [&](const auto& mount) { return access.list_layer_with_marks(mount); };
    mounts_.try_emplace(index, client, workspace::track(spec, index, folder.mounts()), spools,
                        list_with_marks);
  }
  auto points = volumes_of_single_files(record_);
  std::ranges::copy(context_->image_of(box.container).volumes, std::back_inserter(points));
  for (const auto& volume : points) {
    const auto path = workspace::normal_guest_path("/" + volume);
    if (std::ranges::count(spec.mounts, path, &Mount::guest) > 0) continue;
    const client::TreeQuery query{.path = path, .follow_link = true, .one_mount = true};
    volumes_.try_emplace(path, client, query, client::list_tree(client, query), spools);
  }
  take_sessions(client);
  record_.fork_images.insert(record_.fork_images.begin(), commit_frozen(box, record_, "", freeze));
}

// Two sandboxes must not write to one folder of the host, nor have one local port.
void Checkpoint::take_settings(client::Client& client) {
  auto& spec = record_.spec;
  auto settings = client.settings();
  spec.env = std::move(settings.env);
  spec.init = std::move(settings.init);
  spec.pull = PullPolicy::never;
  for (auto& mount : spec.mounts) {
    if (mount.mode == MountMode::rw) mount.mode = MountMode::copy;
  }
  for (auto& port : spec.publish) port.local = 0;
}

void Checkpoint::take_sessions(client::Client& client) {
  std::size_t held = 0;
  for (const auto& name : client.sessions()) {
    held += (sessions_[name] = client.session_state(name)).size();
    if (held <= 256 * MiB) continue;
    fail(ErrorCode::limit_exceeded, "the shells' state is over 256 MiB", "close some sessions");
  }
}

std::vector<std::string> Checkpoint::volumes() const {
  std::vector<std::string> paths;
  paths.reserve(volumes_.size());
  for (const auto& volume : volumes_) paths.push_back(volume.first);
  return paths;
}

StartRequest Checkpoint::start_request(const std::string& name, bool durable,
                                       const std::stop_token& stop) const {
  auto spec = record_.spec;
  spec.name = name;
  spec.durable = durable;
  auto gateway = gateway_;
  if (gateway) gateway->seed = random_hex(32);
  const auto& source = images().front();
  return {.context = context_,
          .spec = resolve(*context_, spec),
          .stop = stop,
          .base = {context_->backend->obtain_image({source}, context_->emit, stop), source, record_.agent},
          .checkpoint = this,
          .gateway = std::move(gateway),
          .whole_copies = record_.whole_copies};
}

void Checkpoint::restore(client::Client& client, const workspace::MountFolders& folders,
                         const std::optional<GatewayPlan>& gateway) const {
  for (const auto& [path, volume] : volumes_) volume.mirror_to(client, path);
  for (const auto& [index, mount] : mounts_)
    mount.finish(client, workspace::track(record_.spec, index, folders));
  for (const auto& [name, shell] : sessions_)
    client.restore_session(name,
                           gateway_ && gateway ? with_placeholders(shell, *gateway_, gateway->seed) : shell);
}

}  // namespace sandboxctl::lifecycle
