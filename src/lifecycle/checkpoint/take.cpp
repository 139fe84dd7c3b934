#include "lifecycle/checkpoint/take.h"

#include <future>

#include "base/folder.h"
#include "base/rollback.h"
#include "base/text.h"
#include "lifecycle/snapshot.h"
#include "workspace/checkpoint/save.h"

namespace sandboxctl::lifecycle {
namespace {

// Docker stacks at most 125 layers, and the image has some of its own.
constexpr std::size_t max_stacked_roots = 64;
constexpr std::size_t max_session_bytes = 256 * MiB;

class Taker {
 public:
  Taker(LockedSandbox& box, const CheckpointStore& store)
      : box_(box),
        client_(box.client()),
        packs_(store.packs),
        made_{.folder = store.begin(), .taken = workspace::now(), .record = box.record} {}

  // The engine takes the root while the server sends the trees.
  Checkpoint take(Parts parts) && {
    std::future<std::uint64_t> root;
    if (parts.root) root = begin_root();
    const auto& mounts = box_.record.spec.mounts;
    for (std::size_t index = 0; index < mounts.size(); ++index) {
      if (workspace::is_tracked(mounts[index]) ? parts.tracked_mounts
                                               : mounts[index].mode == MountMode::rw && parts.rw_mounts)
        take_mount(index);
    }
    for (const auto& path : volumes_)
      count(save_volume(client_, made_.volumes.emplace_back(new_tree(path)), packs_));
    take_sessions();
    made_.settings = client_.settings();
    if (root.valid()) made_.info.bytes += root.get();
    return std::move(made_);
  }

 private:
  std::future<std::uint64_t> begin_root() {
    auto& backend = *box_.context.backend;
    const auto image = box_.context.image_of(box_.container);
    volumes_ = volumes_of(box_.record, image);
    auto request = commit_request(box_.context, box_.container.id, client_, box_.record.agent, image);
    // A start from this checkpoint must then put our files in again.
    if (box_.health.has_changed_files) made_.record.payload_version.clear();
    made_.roots = {new_root()};
    if (!backend.features().merges_layers)
      std::ranges::copy_if(box_.record.packs, std::back_inserter(made_.roots), is_root);
    made_.packs = made_.roots;
    packs_.use(made_.roots.front());
    request.reference = image_of_root(made_.roots.front());
    return std::async(std::launch::async, &backend::ImageStore::checkpoint, backend.images(),
                      box_.container.id, std::move(request));
  }

  workspace::SavedTree new_tree(const std::string& guest_path) {
    workspace::SavedTree tree{guest_path, made_.folder / std::to_string(++trees_),
                              workspace::Packs::new_id()};
    made_.packs.push_back(tree.layers_pack);
    make_folder(tree.folder);
    return tree;
  }

  void count(const workspace::SaveOutcome& outcome) {
    made_.info.bytes += outcome.bytes;
    std::ranges::copy(outcome.packs, std::back_inserter(made_.packs));
  }

  void take_mount(std::size_t index) {
    const auto tracked = tracked_mount_of(box_.record, index, box_.folder);
    auto& tree = made_.mounts[index] = new_tree(tracked.mount.guest);
    const auto list_with_marks = [this](const auto& mount) { return box_.work.list_layer_with_marks(mount); };
    count(save_mount({.client = client_, .list_with_marks = list_with_marks, .prefers_host = true}, tracked,
                     tree, packs_));
    // The first release showed the user's own git folder, below the upper layer.
    if (tracked.is_overlay() && workspace::has_user_xattrs(tracked.state) &&
        exists(tracked.mount.host / ".git"))
      count(save_volume(client_, made_.git_folders.emplace_back(new_tree(tracked.mount.guest + "/.git")),
                        packs_));
  }

  void take_sessions() {
    std::size_t held = 0;
    for (const auto& name : client_.sessions()) {
      held += (made_.sessions[name] = client_.session_state(name)).size();
      if (held <= max_session_bytes) continue;
      fail(ErrorCode::limit_exceeded, "the shells' state is over " + format_size(max_session_bytes),
           "close some sessions");
    }
  }

  LockedSandbox& box_;
  client::Client& client_;
  const workspace::Packs& packs_;
  Checkpoint made_;
  std::vector<std::string> volumes_;
  int trees_ = 0;
};

}  // namespace

Checkpoint take(LockedSandbox& box, const CheckpointStore& store, const client::Freeze& freeze, Parts parts) {
  auto made = Taker{box, store}.take(parts);
  freeze.require_held();
  return made;
}

Checkpoint take_and_publish(LockedSandbox& box, LockedSidecars& sidecars, const client::Freeze& freeze,
                            const CheckpointInfo& info, const std::function<void(Checkpoint&)>& complete) {
  const auto take_sidecar = [&info](LockedSandbox& sidecar, const client::Freeze& its_freeze) {
    const CheckpointStore store{sidecar.context, sidecar.folder};
    // A kill may have left one of this label that the sandbox never got.
    if (std::ranges::count(store.labels(), info.label) > 0) store.remove({info.label});
    auto made = take(sidecar, store, its_freeze, {});
    made.info.label = info.label;
    return store.publish(std::move(made)).info.bytes;
  };
  std::vector<std::future<std::uint64_t>> sizes;
  auto its_freeze = sidecars.freezes.begin();
  for (auto& sidecar : sidecars.all) {
    if (info.workspace) break;
    sizes.push_back(std::async(std::launch::async, take_sidecar, std::ref(sidecar), std::cref(*its_freeze)));
    ++its_freeze;
  }
  const CheckpointStore store{box.context, box.folder};
  auto made = take(box, store, freeze, {.root = !info.workspace});
  made.info.label = info.label;
  made.info.automatic = info.automatic;
  for (auto& size : sizes) made.info.bytes += size.get();
  if (complete) complete(made);
  return store.publish(std::move(made));
}

void require_room_for_layers(const std::vector<std::string>& roots, std::size_t spare) {
  if (static_cast<std::size_t>(std::ranges::count_if(roots, is_root)) < max_stacked_roots + spare) return;
  fail(ErrorCode::limit_exceeded,
       "the engine cannot stack more layers: this state comes from " + std::to_string(max_stacked_roots) +
           " rollbacks and forks in a row",
       "go back to an older checkpoint, or use --engine local, which has no such limit");
}

std::vector<std::filesystem::path> warn_of_rw_mounts(const LockedSandbox& box) {
  std::vector<std::filesystem::path> folders;
  for (const auto& mount : box.record.spec.mounts) {
    if (mount.mode != MountMode::rw) continue;
    folders.push_back(mount.host);
    box.context.emit(EventLevel::warning, "checkpoints do not cover the rw mount " + printable(mount.guest) +
                                              ", whose files are the host's own");
  }
  return folders;
}

std::string checkpoint(const Sandbox::State& sandbox, const std::string& label,
                       const CheckpointOptions& options) {
  const auto& context = *sandbox.context;
  if (!options.workspace)
    context.backend->require_images("a checkpoint of the root", "take only the mounts, with --workspace");
  LockedSandbox box{context, sandbox.container};
  if (box.health.revision == 0) box.client().require_revision("checkpoints");
  if (options.workspace && box.work.tracked().empty())
    fail(ErrorCode::unsupported, "the sandbox " + in_quotes(box.name()) + " has no cow or copy mount",
         "leave out --workspace");
  if (!options.workspace) require_room_for_layers(box.record.packs);
  const CheckpointStore store{context, box.folder};
  auto chosen = store.new_label(label);
  Rollback free_space{[&] { context.clean_up([&] { store.prune(); }); }};
  LockedSidecars sidecars{box};
  if (!options.workspace) sidecars.freeze();
  take_and_publish(box, sidecars, client::Freeze{box.client()},
                   {.label = chosen, .workspace = options.workspace});
  free_space.cancel();
  warn_of_rw_mounts(box);
  return chosen;
}

}  // namespace sandboxctl::lifecycle
