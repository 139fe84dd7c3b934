#include "lifecycle/checkpoint/restorer.h"

#include "lifecycle/gateway/process.h"
#include "lifecycle/start.h"
#include "lifecycle/work/storage.h"
#include "provision/payload.h"

namespace sandboxctl::lifecycle {

Restorer::Restorer(Checkpoint its_checkpoint, const state::SandboxFolder& source)
    : checkpoint(std::move(its_checkpoint)), source_packs_(source.path()) {
  if (const GatewayFolder gateway{source}; gateway.has_plan()) gateway_ = gateway.load();
  for (const auto& [index, tree] : checkpoint.mounts)
    mounts_.try_emplace(index, tracked_mount_of(checkpoint.record, index, source), tree, source_packs_,
                        checkpoint.taken);
}

void Restorer::share(const workspace::SavedTree& tree, std::vector<std::string>& needed_packs) {
  const auto manifest = tree.manifest();
  if (manifest.packs.empty() || !manifest.entries.front().is_folder()) return;
  volume_layers_.try_emplace(tree.guest_path, tree, source_packs_);
  std::ranges::copy(manifest.packs, std::back_inserter(needed_packs));
  needed_packs.push_back(tree.layers_pack);
}

// A named volume holds single-file mounts, which are restored by themselves. A group's volumes can be in
// several containers, and an overlay can be in only one.
void Restorer::share_volumes(const backend::Features& features) {
  const auto of_group = checkpoint.record.service.mount_points();
  for (const auto& volume : checkpoint.volumes) {
    if (features.shares_volume_layers && !checkpoint.record.volumes.contains(volume.guest_path) &&
        std::ranges::count(of_group, volume.guest_path) == 0)
      share(volume, packs_below_volumes_);
  }
}

void Restorer::share_mounts(const backend::Features& features) {
  for (auto& [index, mount] : mounts_) {
    mount.share_snapshots(source_packs_);
    if (features.shares_volume_layers && checkpoint.record.service.group.empty() &&
        checkpoint.record.spec.mounts.at(index).mode != MountMode::cow)
      share(checkpoint.mounts.at(index), packs_below_copies_);
  }
}

const workspace::LowerLayers* Restorer::layers_of(const std::string& guest_path) const {
  const auto found = volume_layers_.find(guest_path);
  return found == volume_layers_.end() ? nullptr : &found->second;
}

void Restorer::describe_volumes(std::vector<workspace::Volume>& volumes) const {
  for (const auto& saved : checkpoint.volumes) {
    const auto& path = saved.guest_path;
    if (checkpoint.record.service.tmpfs.contains(path)) continue;
    auto volume = std::ranges::find(volumes, path, &workspace::Volume::target);
    if (volume == volumes.end()) volume = volumes.insert(volume, {path});
    volume->starts_empty = true;
  }
  for (auto& volume : volumes) {
    if (const auto* layers = layers_of(volume.target)) volume.layers = layers->folders();
  }
}

StartRequest Restorer::start_request(const std::shared_ptr<const Manager::Context>& context,
                                     Spec spec) const {
  const auto& record = checkpoint.record;
  spec.env = checkpoint.settings.env;
  spec.init = checkpoint.settings.init;
  spec.pull = PullPolicy::never;
  if (gateway_) spec.policy = gateway_->policy;
  const auto source = image_of_root(checkpoint.roots.front());
  return {.context = context,
          .spec = resolve_again(*context, spec),
          .stop = {},
          .base = {context->backend->obtain_image({source}, context->emit, {}), source, record.agent,
                   record.payload_version == provision::payload_version(), record.service.is_sidecar},
          .restorer = this,
          .gateway = gateway_,
          .group = {.options = record.is_service && !record.service.is_sidecar ? state::ServiceOptions{}
                                                                               : record.service},
          .whole_copies = record.whole_copies};
}

std::vector<std::string> Restorer::packs_below() const {
  auto packs = checkpoint.roots;
  std::ranges::copy(packs_below_volumes_, std::back_inserter(packs));
  for (const auto& mount : mounts_) std::ranges::move(mount.second.packs_below(), std::back_inserter(packs));
  return packs;
}

void Restorer::prepare(const state::Record& record, const state::SandboxFolder& folder) const {
  const workspace::Packs packs{folder.path()};
  for (const auto& pack : packs_below()) packs.use(pack);
  for (const auto& pack : packs_below_copies_) packs.use(pack);
  for (const auto& [index, mount] : mounts_) mount.prepare(tracked_mount_of(record, index, folder));
}

void Restorer::restore_volumes(client::Client& client, const state::SandboxFolder& folder) const {
  for (const auto& volume : checkpoint.volumes)
    restore_volume(client, volume, workspace::Packs{folder.path()}, layers_of(volume.guest_path));
}

void Restorer::restore_mount(client::Client& client, const workspace::Tracked& mount,
                             const state::SandboxFolder& folder) const {
  mounts_.at(mount.index)
      .finish(client, mount, workspace::Packs{folder.path()}, layers_of(mount.mount.guest));
}

void Restorer::restore_mounts(client::Client& client, const state::Record& record,
                              const state::SandboxFolder& folder) const {
  for (const auto& mount : mounts_)
    restore_mount(client, tracked_mount_of(record, mount.first, folder), folder);
  for (const auto& git : checkpoint.git_folders) restore_volume(client, git, workspace::Packs{folder.path()});
}

void Restorer::restore_sessions(client::Client& client, const std::string& seed) const {
  for (const auto& [name, shell] : checkpoint.sessions)
    client.restore_session(name,
                           gateway_ && !seed.empty() ? with_placeholders(shell, *gateway_, seed) : shell);
}

}  // namespace sandboxctl::lifecycle
