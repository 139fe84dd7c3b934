#include "lifecycle/sweep.h"

#include <algorithm>
#include <ctime>

#include "backend/labels.h"
#include "lifecycle/checkpoint/rollback.h"
#include "lifecycle/pool/key.h"
#include "lifecycle/pool/refill.h"
#include "lifecycle/stop.h"
#include "lifecycle/work/saved.h"
#include "lifecycle/work/saving.h"
#include "workspace/history.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

class Sweep {
 public:
  Sweep(const Manager::Context& context, GcOptions options)
      : context_(context), options_(std::move(options)) {}

  void take_if_owner_died(const std::string& instance) {
    const auto folder = context_.state.of(instance);
    if (!has_dead_owner(folder) || folder.is_of_another_machine()) return;
    clear_old_idmap_dir(folder);
    if (may_hold_work(folder)) {
      take_if_it_has_no_work(instance);
      return;
    }
    const auto owner_lock = state::OwnerLock::take_over(folder.owner_lock());
    // The owner may have finished its start and died since the first look.
    if (!owner_lock || may_hold_work(folder)) return;
    const auto containers = list(backend::instance_label, instance);
    if (containers.empty() && has_remains_elsewhere(folder)) return;
    remove({containers.empty() ? "" : containers.front().name, folder.path()}, [&] {
      for (const auto& container : containers) context_.backend->remove(container.id);
      context_.remove_remains(instance);
    });
  }

  void take_if_owner_died(const PoolFolder& pool) {
    const auto owner_lock = state::OwnerLock::take_over(pool.owner_lock());
    if (!owner_lock) return;
    if (const auto plan = pool.load(); plan && plan->place != place_of(context_)) return;
    remove({.files = pool.path()}, [&] { drain(context_, pool); });
  }

  void take_if_half_drained(const PoolFolder& pool) {
    if (!pool.has_plan()) remove({.files = pool.path()}, [&] { drain(context_, pool); });
  }

  // A detached sandbox goes at its time limit, or by `docker rm`, and a killed `stop` gets only so far.
  void take_if_container_went(const std::string& instance) {
    const auto folder = context_.state.of(instance);
    if (fs::exists(folder.owner_lock()) || !fs::exists(folder.path()) || folder.is_of_another_machine())
      return;
    const auto record = folder.load().value_or(state::Record{});
    // A sidecar's checkpoints stay for as long as its sandbox does.
    if (record.service.is_sidecar && context_.state.of(record.service.group).has_record()) return;
    if ((folder.has_record() && !context_.is_engine_of(record)) ||
        !list(backend::instance_label, instance).empty())
      return;
    // A sandbox has no container in the middle of a rollback, which may also have ended just now.
    if (await_rollback(context_, folder) ||
        folder.load().value_or(state::Record{}).container_id != record.container_id)
      return;
    clear_old_idmap_dir(folder);
    if (!may_hold_work(folder)) {
      remove({.files = folder.path()}, [&] { context_.remove_remains(instance); });
    } else if (const auto count = SavedNotes{folder}.count(); !count || count->work.text.empty()) {
      take_if_it_has_no_work(instance);
    }
  }

  void take_saved_work() {
    for (const auto& container : context_.list()) {
      if (!is_chosen(container)) continue;
      const auto folder = context_.folder_of(container);
      if (std::ranges::count(removed_, folder.path(), &Leftover::files) > 0) continue;
      remove({container.state == backend::ContainerState::saved ? "" : container.name, folder.path(),
              describe(container).name},
             [&] { stop(context_, container, {.force = true}); });
    }
  }

  // The engine finishes a create whose caller has died, perhaps after a sweep has taken the owner lock. A
  // sweep for another engine takes owner locks too.
  void take_ownerless_containers() {
    for (const auto& container : list(backend::home_label, context_.state.id())) {
      if ((container.state != backend::ContainerState::created &&
           container.state != backend::ContainerState::exited) ||
          fs::exists(context_.folder_of(container).owner_lock()))
        continue;
      if (context_.folder_of(container).has_record()) continue;
      remove({.container = container.name}, [&] { context_.remove(container); });
    }
  }

  // These were to be removed when they ended, so it does not matter whose they were.
  void take_backend_garbage() {
    for (auto& name : context_.backend->collect_garbage(options_.dry_run)) {
      if (std::ranges::count(removed_, name, &Leftover::container) == 0)
        removed_.push_back({std::move(name)});
    }
  }

  // As a build lock is taken over by the next build, only gc needs to look at them.
  void take_dead_locks() {
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator{context_.state.path(), missing}) {
      if (entry.path().extension() != ".lock") continue;
      if (const auto lock = state::OwnerLock::take_over(entry))
        remove({.files = entry}, [&] { fs::remove(entry); });
    }
  }

  /// One that will not go does not spare the others, so its error comes only now.
  std::vector<Leftover> finish() && {
    if (failure_) std::rethrow_exception(failure_);
    return std::move(removed_);
  }

 private:
  // The first release put its id-mapped mounts in the sandbox's folder, which may now be kept for long.
  void clear_old_idmap_dir(const state::SandboxFolder& folder) const {
    if (!options_.dry_run) workspace::clear_idmap_dir(folder.path() / "stage");
  }

  // A container here shows that it is this engine's, by whatever address it was started.
  void take_if_it_has_no_work(const std::string& instance) {
    const auto folder = context_.state.of(instance);
    if (!folder.load() || folder.is_of_another_machine()) return;
    auto containers = list(backend::instance_label, instance);
    std::erase_if(containers, backend::is_mount_holder);
    const auto container = containers.empty() ? saved_container(context_, instance) : containers.front();
    if (!container || save_or_remove(context_, *container, options_.dry_run) == Disposition::kept) return;
    removed_.push_back({containers.empty() ? "" : container->name, folder.path()});
  }

  [[nodiscard]] bool has_remains_elsewhere(const state::SandboxFolder& folder) const {
    const auto record = folder.load();
    const bool has_notes =
        !folder.noted(state::Shared::volume).empty() || !folder.noted(state::Shared::image).empty();
    return record &&
           (has_notes || !record->volumes.empty() || !record->fork_images.empty() || !record->packs.empty() ||
            exists(folder.checkpoints())) &&
           !context_.is_engine_of(*record);
  }

  // Work that could not be counted has no known age.
  [[nodiscard]] bool is_chosen(const backend::Container& container) const {
    const auto folder = context_.folder_of(container);
    if (!may_hold_work(folder) || has_live_owner(folder)) return false;
    if (!counted(context_, container, options_.dry_run)) return false;
    const auto info = context_.summarise(container);
    const auto count = SavedNotes{folder}.count();
    if (info.state != saved_state) return false;
    if (options_.older_than &&
        (!count || std::chrono::seconds{std::time(nullptr) - count->since} < *options_.older_than))
      return false;
    const auto lies_in_it = [&](const fs::path& path) { return workspace::is_within(path, options_.folder); };
    return std::ranges::all_of(info.folders, lies_in_it);
  }

  // A user's container has these labels too, if its image was made of a sandbox with `docker commit`.
  [[nodiscard]] std::vector<backend::Container> list(const std::string& key, const std::string& value) const {
    auto containers = context_.backend->list(key + "=" + value);
    std::erase_if(containers, [](const auto& one) { return !is_ours(one) && !is_temp_container(one); });
    return containers;
  }

  void remove(Leftover leftover, const std::function<void()>& removal) {
    try {
      if (!options_.dry_run) removal();
      removed_.push_back(std::move(leftover));
    } catch (const Error&) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  const Manager::Context& context_;
  GcOptions options_;
  std::vector<Leftover> removed_;
  std::exception_ptr failure_;
};

// A temporary container has no folder. It comes first, since it may hold another instance's temporary image.
std::vector<std::string> in_order_of_removal(const state::StateFolder& state) {
  std::vector<std::string> instances;
  std::ranges::copy(state.instances(), std::back_inserter(instances));
  std::partition(instances.begin(), instances.end(),
                 [&](const auto& one) { return !fs::exists(state.of(one).path()); });
  return instances;
}

void take_from_dead_owners(const Manager::Context& context) {
  workspace::clear_abandoned_idmap_dirs();
  Sweep sweep{context, {}};
  // A start does not wait for another process that reads a dead owner's work.
  for (const auto& instance : in_order_of_removal(context.state)) {
    if (const auto folder = context.state.of(instance); has_dead_owner(folder) && !folder.is_locked())
      sweep.take_if_owner_died(instance);
  }
  for (const auto& id : context.state.pools()) sweep.take_if_owner_died(PoolFolder{context.state, id});
  std::move(sweep).finish();
}

GcOptions with_real_folder(GcOptions options) {
  if (!options.saved && (options.older_than || !options.folder.empty()))
    fail(ErrorCode::invalid_argument, "an age or a folder chooses among saved sandboxes", "add --saved");
  if (options.folder.empty()) return options;
  options.folder = fs::weakly_canonical(fs::absolute(options.folder));
  if (!options.folder.has_filename()) options.folder = options.folder.parent_path();
  return options;
}

}  // namespace

void sweep_dead_owners(const Manager::Context& context) noexcept {
  context.clean_up([&] { take_from_dead_owners(context); });
}

void BackgroundSweep::begin() {
  sweep_ =
      std::async(std::launch::async, [quiet = context_.without_events()] { take_from_dead_owners(*quiet); });
}

void BackgroundSweep::wait() noexcept {
  if (sweep_.valid()) context_.clean_up([this] { sweep_.get(); });
}

std::vector<Leftover> collect_garbage(const Manager::Context& context, const GcOptions& options) {
  Sweep sweep{context, with_real_folder(options)};
  if (!options.dry_run) workspace::clear_abandoned_idmap_dirs();
  for (const auto& id : context.state.pools()) {
    const PoolFolder pool{context.state, id};
    if (fs::exists(pool.owner_lock())) {
      sweep.take_if_owner_died(pool);
    } else {
      sweep.take_if_half_drained(pool);
    }
  }
  for (const auto& instance : in_order_of_removal(context.state)) sweep.take_if_owner_died(instance);
  sweep.take_backend_garbage();
  for (const auto& instance : context.state.instances()) sweep.take_if_container_went(instance);
  if (fs::exists(context.state.path())) sweep.take_ownerless_containers();
  if (options.saved) sweep.take_saved_work();
  sweep.take_dead_locks();
  if (!options.dry_run) workspace::History{context.state.path()}.prune();
  return std::move(sweep).finish();
}

}  // namespace sandboxctl::lifecycle
