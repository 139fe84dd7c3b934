#include "lifecycle/checkpoint/fork.h"

#include <future>
#include <thread>

#include "base/random.h"
#include "base/rollback.h"
#include "lifecycle/checkpoint/restorer.h"
#include "lifecycle/checkpoint/take.h"
#include "lifecycle/group/launch.h"
#include "lifecycle/stop.h"
#include "lifecycle/sweep.h"
#include "lifecycle/work/saving.h"

namespace sandboxctl::lifecycle {
namespace {

constexpr std::size_t max_forks = 256, max_parallel_starts = 16;

std::vector<std::string> names_of_forks(const std::string& parent, std::size_t count,
                                        const std::string& wanted) {
  if (count < 1 || count > max_forks) {
    fail(ErrorCode::invalid_argument, "the number of forks must be from 1 to " + std::to_string(max_forks),
         "fork again for more");
  }
  std::vector<std::string> names;
  while (names.size() < count) {
    const auto suffix = count == 1 ? "" : "-" + std::to_string(names.size() + 1);
    names.push_back(wanted.empty() ? parent.substr(0, 54) + "-" + random_hex(3) : wanted + suffix);
    wire::validate_name(names.back(), "sandbox name");
  }
  return names;
}

// What the named checkpoint lacks is taken from the sandbox as it is now.
Checkpoint checkpoint_to_fork(LockedSandbox& box, const CheckpointStore& store,
                              const std::optional<Checkpoint>& named) {
  const bool has_root = named && !named->roots.empty();
  require_room_for_layers(has_root ? named->roots : box.record.packs, has_root ? 1 : 0);
  if (has_root && std::ranges::count(box.record.spec.mounts, MountMode::rw, &Mount::mode) == 0) return *named;
  auto now = take(box, store, client::Freeze{box.client()},
                  {.root = !has_root, .tracked_mounts = !named, .rw_mounts = true});
  if (!has_root) return named ? named->completed_by(std::move(now)) : now;
  auto whole = *named;
  whole.mounts.merge(now.mounts);
  return whole;
}

// Two sandboxes must not write to one folder of the host, nor have one local port.
Spec spec_of_forks(Spec spec, bool durable) {
  spec.durable = durable;
  for (auto& mount : spec.mounts) {
    if (mount.mode == MountMode::rw) mount.mode = MountMode::copy;
  }
  for (auto& port : spec.publish) port.local = 0;
  return spec;
}

// It has a request for the sandbox, and one for each of its sidecars.
struct ForkRequest {
  std::optional<Group> group;
  std::vector<StartRequest> requests;
};

std::unique_ptr<Sandbox::State> start_fork(ForkRequest fork, const std::string& name) {
  for (auto& request : fork.requests)
    request.spec.name = request.spec.name.substr(0, request.spec.name.rfind('-')) + "-" + random_hex(6);
  auto& request = fork.requests.front();
  request.spec.name = name;
  if (request.gateway) {
    request.gateway->seed = random_hex(32);
    request.gateway->audit_file.clear();
  }
  return GroupLaunch{std::move(fork.group), std::move(fork.requests)}.finish();
}

// The first starts alone, since it may fill a cache. Only it has events, which must come on the caller's
// thread.
void start_all(ForkRequest request, const std::vector<std::string>& names,
               std::vector<std::unique_ptr<Sandbox::State>>& forks) {
  forks.front() = start_fork(request, names.front());
  const auto context = request.requests.front().context;
  request.requests.front().context = context->without_events();
  std::atomic<std::size_t> next = 1;
  const auto start_some = [&] {
    Rollback stop_others{[&] { next = names.size(); }};
    for (auto index = next++; index < names.size(); index = next++) {
      forks[index] = start_fork(request, names[index]);
      forks[index]->context = context;
    }
    stop_others.cancel();
  };
  const auto threads = std::min<std::size_t>(
      {names.size() - 1, std::size_t{2} * std::thread::hardware_concurrency() + 1, max_parallel_starts});
  std::vector<std::future<void>> starters;
  while (starters.size() < threads) starters.push_back(std::async(std::launch::async, start_some));
  for (auto& starter : starters) starter.get();
}

}  // namespace

std::vector<std::unique_ptr<Sandbox::State>> fork(const Sandbox::State& sandbox, std::size_t count,
                                                  const ForkOptions& options) {
  const auto& context = *sandbox.context;
  context.backend->require_images("a fork", "start others, and bring the files with 'sandboxctl cp'");
  const auto names = names_of_forks(sandbox.name, count, options.name);
  if (!options.name.empty()) {
    sweep_dead_owners(context);
    for (const auto& name : names) free_name(context, name);
  }
  LockedSandbox box{context, sandbox.container};
  LockedSidecars sidecars{box};
  const auto named = options.checkpoint.empty()
                         ? std::nullopt
                         : std::optional{CheckpointStore{context, box.folder}.find(options.checkpoint)};
  std::vector<LockedSandbox*> members{&box};
  for (auto& sidecar : sidecars.all) members.push_back(&sidecar);
  const Rollback free_space{[&] {
    for (const auto* member : members)
      context.clean_up([&] { CheckpointStore{context, member->folder}.prune_unfinished(); });
  }};
  if (!sidecars.all.empty()) sidecars.freezes.emplace_back(box.client());
  sidecars.freeze();
  std::list<Restorer> restorers;
  ForkRequest request{load_group(box.folder), {}};
  for (auto* member : members) {
    const CheckpointStore store{context, member->folder};
    const bool has_own = member != &box && named && !named->roots.empty();
    const auto own = has_own ? std::optional{store.find(options.checkpoint)} : std::nullopt;
    auto& restorer = restorers.emplace_back(checkpoint_to_fork(*member, store, member == &box ? named : own),
                                            member->folder);
    restorer.share_volumes(context.backend->features());
    restorer.share_mounts(context.backend->features());
    request.requests.push_back(restorer.start_request(
        sandbox.context, spec_of_forks(restorer.checkpoint.record.spec, options.durable)));
    request.requests.back().stop = options.stop;
  }
  sidecars.thaw();

  std::vector<std::unique_ptr<Sandbox::State>> forks(count);
  Rollback undo{[&] {
    for (const auto& made : forks) {
      if (made) context.clean_up([&] { stop(context, made->container, {.force = true}); });
    }
  }};
  start_all(std::move(request), names, forks);
  undo.cancel();
  return forks;
}

}  // namespace sandboxctl::lifecycle
