#include "lifecycle/checkpoint/rollback.h"

#include <fcntl.h>
#include <unistd.h>

#include "backend/labels.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/rollback.h"
#include "base/text.h"
#include "lifecycle/checkpoint/commits.h"
#include "lifecycle/checkpoint/restorer.h"
#include "lifecycle/checkpoint/take.h"
#include "lifecycle/container_request.h"
#include "lifecycle/gateway/process.h"
#include "lifecycle/group/launch.h"
#include "lifecycle/watchdog.h"
#include "lifecycle/work/reader.h"
#include "lifecycle/work/saved.h"
#include "wire/json.h"
#include "workspace/checkpoint/changes_since.h"
#include "workspace/overview.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

constexpr int plan_format = 1;
// A rollback to an automatic checkpoint may stack this many layers more than a new checkpoint may.
constexpr std::size_t spare_roots = 16;

struct RollbackPlan {
  std::string target{}, undo{};
  /// The rest is what only the old container knew.
  std::vector<Port> ports{};
  std::optional<std::chrono::milliseconds> ttl_left{};
  std::uint64_t last_process_id = 0;
};

std::string encode_plan(const RollbackPlan& plan) {
  wire::Json json{{"format", plan_format},
                  {"target", plan.target},
                  {"undo", plan.undo},
                  {"ports", wire::Json::array()},
                  {"last_process_id", plan.last_process_id}};
  for (const auto port : plan.ports) json["ports"].push_back({{"guest", port.guest}, {"local", port.local}});
  if (plan.ttl_left) json["ttl_left_ms"] = plan.ttl_left->count();
  return wire::dump(json);
}

RollbackPlan decode_plan(std::string_view text) {
  const auto json = wire::parse_json(text, ErrorCode::io_error);
  wire::Fields fields{json, ErrorCode::io_error};
  if (fields.integer("format") != plan_format)
    fail(ErrorCode::unsupported, "a newer sandboxctl began a rollback of the sandbox", "use that one");
  RollbackPlan plan{.target = fields.text("target"),
                    .undo = fields.text("undo"),
                    .last_process_id = static_cast<std::uint64_t>(fields.integer("last_process_id"))};
  for (auto& port : fields.objects("ports"))
    plan.ports.push_back({static_cast<std::uint16_t>(port.integer("guest")),
                          static_cast<std::uint16_t>(port.integer("local"))});
  if (fields.has("ttl_left_ms")) plan.ttl_left.emplace(fields.integer("ttl_left_ms"));
  return plan;
}

// Brings a sandbox to the state of a checkpoint, from any state that an earlier attempt has left.
class Restoration {
 public:
  /// The sidecars return to their checkpoints of `sidecars_label`.
  Restoration(const Manager::Context& context, const state::SandboxFolder& folder, RollbackPlan plan,
              Checkpoint checkpoint, const std::string& sidecars_label)
      : context_(std::make_shared<const Manager::Context>(context)),
        folder_(folder),
        instance_(folder.path().filename()),
        plan_(std::move(plan)),
        record_(folder.load().value_or(checkpoint.record)),
        restorer_(std::move(checkpoint), folder) {
    const auto& saved = restorer_.checkpoint;
    if (saved.roots.empty()) return;
    record_.spec.tools = saved.record.spec.tools;
    if (has_dead_owner(folder_)) return;
    restorer_.share_volumes(context.backend->features());
    request_ = restorer_.start_request(context_, spec_to_continue(record_, folder_));
    request_->continued = {instance_, record_, plan_.ports, plan_.last_process_id};
    for (const auto& sidecar : sidecars_of(context, folder)) {
      sidecars_.emplace_back(context, sidecar.folder, RollbackPlan{.ports = sidecar.service.ports},
                             CheckpointStore{context, sidecar.folder}.find(sidecars_label), "");
    }
  }

  /// `client` is that of the sandbox's server, if the caller has one.
  void run(client::Client* client = nullptr) {
    discard_containers();
    if (request_) return replace_containers(*request_);
    const auto container = context_->backend->find(record_.container_id);
    if (!container || !container->is_running() || has_dead_owner(folder_)) return restore_work(container);
    restore_in_place(client != nullptr ? *client : *context_->connect(*container, record_), *container);
  }

  /// This ends the caller's freeze, since a service's health check would wait for that.
  std::function<void()> thaw = [] {};

 private:
  // The sidecars go first, or they would be ending by themselves.
  void discard_containers() {
    if (restorer_.checkpoint.roots.empty()) return;
    for (auto& sidecar : sidecars_) sidecar.discard_container();
    discard_container();
  }

  // An overlay's upper layer cannot be changed while it is mounted, so each gets a new one.
  void discard_container() {
    auto& backend = *context_->backend;
    const auto leftovers = folder_.discarded() / random_hex(4);
    make_folder(folder_.discarded());
    make_folder(leftovers);
    for (const auto& tracked : tracked_mounts_of(record_, folder_)) {
      for (const std::string name : {"upper", "work"}) {
        if (exists(tracked.state / name))
          fs::rename(tracked.state / name, leftovers / (name + std::to_string(tracked.index)));
      }
    }
    const auto named = backend.find(backend::container_name(SavedNotes{folder_}.name(record_.spec.name)));
    backend.discard(named && instance_of(*named) == instance_ ? named->id : record_.container_id, leftovers,
                    context_->emit);
  }

  void replace_containers(const StartRequest& request) {
    await_end_of_gateway(folder_);
    std::vector requests{request};
    for (const auto& sidecar : sidecars_) {
      if (!sidecar.request_)
        fail(ErrorCode::sandbox_dead, "the owner of the sandbox's services has gone", "start another");
      requests.push_back(*sidecar.request_);
    }
    GroupLaunch launch{load_group(folder_), std::move(requests)};
    for (std::size_t index = 0; plan_.ttl_left && index <= sidecars_.size(); ++index)
      launch.member(index).client->set_ttl_left(plan_.ttl_left);
    launch.leader().set_up();
  }

  void restore_in_place(client::Client& client, const backend::Container& container) const {
    client.end_all_processes();
    restorer_.restore_mounts(client, record_, folder_);
    restorer_.restore_sessions(client);
    if (record_.spec.run_entrypoint) run_entrypoint(client, context_->image_of(container));
    thaw();
    if (const auto group = load_group(folder_))
      restart_commands(*group, {context_->connect(container, record_)});
  }

  // Nothing but the work is left of a sandbox whose owner has died.
  void restore_work(const std::optional<backend::Container>& container) {
    if (container) end_keeping_work(*context_, *container);
    if (!holds_work(record_.spec)) return;
    restorer_.prepare(record_, folder_);
    std::ranges::move(restorer_.packs_below(), std::back_inserter(record_.packs));
    folder_.save(record_);
    const auto stored = find_stored_work(*context_->backend, record_, instance_,
                                         context_->backend->find(record_.container_id));
    const auto reader = Reader::of_mounts(*context_, instance_, stored);
    for (const auto& mount : tracked_mounts_of(record_, folder_)) {
      if (std::ranges::count(stored.lost, mount.mount.guest) == 0)
        restorer_.restore_mount(reader->client(), mount, folder_);
    }
  }

  std::shared_ptr<const Manager::Context> context_;
  state::SandboxFolder folder_;
  std::string instance_;
  RollbackPlan plan_;
  state::Record record_;
  Restorer restorer_;
  std::optional<StartRequest> request_;
  std::list<Restoration> sidecars_;
};

// What a checkpoint of the workspace lacks stays as it was before the rollback.
Restoration restoration_to(const Manager::Context& context, const state::SandboxFolder& folder,
                           const RollbackPlan& plan, const Checkpoint& target, const Checkpoint& undo) {
  if (target.roots.empty()) return {context, folder, plan, target.completed_by(undo), plan.undo};
  return {context, folder, plan, target, target.info.label};
}

// Call this while the failure to reach the target is being handled.
[[noreturn]] void go_back(const Manager::Context& context, const state::SandboxFolder& folder,
                          const RollbackPlan& plan, const Checkpoint& undo) {
  const auto failure = current_error();
  try {
    restoration_to(context, folder, plan, undo, undo).run();
    fs::remove(folder.rollback_plan());
  } catch (const std::exception&) {
    fail(failure.code(), std::string{"the rollback failed, and the sandbox is down: "} + failure.what(),
         "nothing is lost, and the next call tries again; " + std::string{failure.hint()});
  }
  fail(failure.code(),
       std::string{"the rollback failed, and the sandbox has its files as they were: "} + failure.what(),
       failure.hint());
}

std::vector<fs::path> changed_on_host(const std::vector<workspace::Tracked>& mounts, workspace::Time taken) {
  std::vector<fs::path> files;
  for (const auto& mount : mounts)
    std::ranges::move(host_changes_since(mount, taken), std::back_inserter(files));
  return files;
}

void warn_of_host_changes(const Manager::Context& context, const std::vector<fs::path>& files) {
  if (files.empty()) return;
  context.emit(EventLevel::warning,
               "the host has changed " + std::to_string(files.size()) +
                   (files.size() == 1 ? " file" : " files") +
                   " since the checkpoint, and a rollback leaves the host's files as they are:" +
                   workspace::list_paths({files.begin(), files.end()}));
}

}  // namespace

RollbackResult roll_back(const Sandbox::State& sandbox, const std::string& label) {
  const auto& context = *sandbox.context;
  LockedSandbox box{context, sandbox.container};
  LockedSidecars sidecars{box};
  if (box.record.is_service)
    fail(ErrorCode::unsupported,
         in_quotes(box.name()) + " is a service of a group, which cannot be rolled back alone",
         "fork it instead");
  const CheckpointStore store{context, box.folder};
  const auto target = store.find(label);
  const bool needs_root = !target.roots.empty() || !overlay_points(box.record.spec).empty();
  if (needs_root)
    require_room_for_layers(target.roots.empty() ? box.record.packs : target.roots, spare_roots);

  // Any call that concerns the sandbox carries out a plan that it finds.
  const Watchdog watchdog{context, {"inspect", box.name()}};
  Rollback free_space{[&] { context.clean_up([&] { store.prune(); }); }};
  const auto undo_label = store.new_label("", "before-rollback-");
  if (needs_root) sidecars.freeze();
  auto freeze = std::make_unique<client::Freeze>(box.client());
  const auto undo = take_and_publish(box, sidecars, *freeze,
                                     {.label = undo_label, .workspace = !needs_root, .automatic = true},
                                     [&](Checkpoint& made) { bundle_replaced_commits(box, made, target); });
  const RollbackPlan plan{target.info.label, undo_label, box.container.ports, box.health.ttl_left,
                          box.health.last_process_id};
  auto restoration = restoration_to(context, box.folder, plan, target, undo);
  restoration.thaw = [&] { freeze.reset(); };
  watchdog.await_launch();
  replace_file(box.folder.rollback_plan(), encode_plan(plan));
  free_space.cancel();
  auto host_changes = std::async(std::launch::async, changed_on_host, box.work.tracked(), target.taken);
  try {
    restoration.run(&box.client());
  } catch (const std::exception&) {
    // The services would not start again under a freeze.
    if (!needs_root && load_group(box.folder)) freeze.reset();
    go_back(context, box.folder, plan, undo);
  }
  fs::remove(box.folder.rollback_plan());

  RollbackResult result{target.info.label, undo_label, host_changes.get(), warn_of_rw_mounts(box)};
  warn_of_host_changes(context, result.changed_on_host);
  return result;
}

void finish_rollback(const Manager::Context& context, const state::SandboxFolder& folder) {
  const auto text = read_whole_file(folder.rollback_plan());
  if (!text || folder.phase() != state::Phase::active) return;
  const auto plan = decode_plan(*text);
  const CheckpointStore store{context, folder};
  const auto undo = store.find(plan.undo);
  try {
    restoration_to(context, folder, plan, store.find(plan.target), undo).run();
  } catch (const std::exception&) {
    go_back(context, folder, plan, undo);
  }
  fs::remove(folder.rollback_plan());
}

bool await_rollback(const Manager::Context& context, const state::SandboxFolder& folder) {
  if (::access(folder.rollback_plan().c_str(), F_OK) < 0) return false;
  const auto record = folder.load();
  if (!record || !context.is_engine_of(*record) || folder.is_of_another_machine()) return false;
  context.clean_up([&] {
    if (const auto lock = folder.lock()) finish_rollback(context, folder);
  });
  return true;
}

void await_rollbacks(const std::shared_ptr<const Manager::Context>& context,
                     const backend::Container& container, client::Client& client) {
  client.before_each_call([weak = std::weak_ptr{context}, folder = context->folder_of(container)] {
    if (const auto alive = weak.lock()) await_rollback(*alive, folder);
  });
}

}  // namespace sandboxctl::lifecycle
