#include "group/checkpoint.h"

#include "base/rollback.h"
#include "lifecycle/checkpoint/take.h"

namespace sandboxctl::group {

Checkpoint::Checkpoint(Group& group) {
  const auto& context = group.main().context();
  context.backend->require_images("a checkpoint or a fork of an episode", "open the task once for each");
  std::list<lifecycle::LockedSandbox> boxes;
  for (const auto& container : group.containers())
    lifecycle::require_room_for_layers(boxes.emplace_back(context, container.found()).record.packs);
  std::list<client::Freeze> freezes;
  for (auto& box : boxes) freezes.emplace_back(box.client());
  for (auto freeze = freezes.begin(); auto& box : boxes) {
    const lifecycle::CheckpointStore store{context, box.folder};
    const Rollback free_space{[&] { context.clean_up([&] { store.prune_unfinished(); }); }};
    auto made = take(box, store, *freeze, {});
    made.info.label = store.new_label("", "episode-");
    restorers_.emplace_back(store.publish(std::move(made)), box.folder)
        .share_volumes(context.backend->features());
    ++freeze;
  }
}

}  // namespace sandboxctl::group
