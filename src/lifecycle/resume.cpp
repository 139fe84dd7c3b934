#include "lifecycle/resume.h"

#include <unistd.h>

#include <ctime>

#include "backend/labels.h"
#include "base/atomic_file.h"
#include "base/text.h"
#include "lifecycle/container_request.h"
#include "lifecycle/gateway/process.h"
#include "lifecycle/group/launch.h"
#include "lifecycle/group/sidecars.h"
#include "lifecycle/start.h"
#include "lifecycle/watchdog.h"
#include "lifecycle/work/saved.h"
#include "wire/limits.h"
#include "workspace/checkpoint/packs.h"
#include "workspace/shown.h"

namespace sandboxctl::lifecycle {
namespace {

void require_movable_ttl(const Sandbox::State& box, const std::string& what) {
  const auto record = box.context->record_of(box.container);
  if (!box.context->backend->features().enforces_ttl || !backend_ttl(record)) return;
  box.context->backend->refuse(what + " of an owned sandbox with a ttl", "start it as durable");
}

[[noreturn]] void refuse_to_resume(const std::string& name, const std::string& why) {
  fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(name) + " cannot be resumed: " + why,
       "take any work with 'sandboxctl apply " + name + "', and start another");
}

StartRequest request_to_run_again(const std::shared_ptr<const Manager::Context>& context,
                                  const backend::Container& ended, const state::Record& record) {
  const auto folder = context->folder_of(ended);
  // A power cut may have damaged the latest checkpoint, so the next one must not build on it.
  workspace::Packs{folder.path()}.forget_heads();
  for (const auto& mount : tracked_mounts_of(record, folder)) workspace::forget_shown(mount.state);
  return {
      .context = context,
      .spec = resolve_again(*context, spec_to_continue(record, folder)),
      .stop = {},
      .base = {context->image_of(ended), ended.image, record.agent, true},
      .continued = Continued{
          .instance = folder.path().filename(), .record = record, .ports = ended.ports, .resumed = ended.id}};
}

// A container that the engine has only paused keeps its links and its processes.
backend::Container run_again(const std::shared_ptr<const Manager::Context>& context,
                             const backend::Container& ended, const state::Record& record) {
  const auto folder = context->folder_of(ended);
  std::vector requests{request_to_run_again(context, ended, record)};
  if (!has_ended(ended)) return launch(requests.front())->container;
  for (const auto& sidecar : sidecars_of(*context, folder)) {
    if (const auto container = sidecar.container(*context); !has_ended(container))
      context->backend->stop(container.id);
    requests.push_back(request_to_run_again(context, sidecar.container(*context), sidecar.record));
    if (auto& continued = requests.back().continued) continued->ports = sidecar.service.ports;
  }
  GroupLaunch launch{load_group(folder), std::move(requests)};
  auto& leader = launch.leader();
  if (GatewayFolder{folder}.has_plan()) keep_gateway_alive(context, leader.container, *leader.client);
  for (std::size_t index = 0; index < launch.size(); ++index) {
    if (launch.member(index).health.revision > 0) launch.member(index).client->set_ttl_left(std::nullopt);
  }
  launch.connect();
  return leader.container;
}

// A server that has expired may end at any moment, and one that a killed resume has started may never get
// ready. So such a container is ended first.
std::optional<backend::Container> settle(const Manager::Context& context, const state::Record& record) {
  std::optional<backend::Container> container;
  std::optional<wire::Health> health;
  poll_until(Deadline{std::chrono::seconds{30}}, [&] {
    container = context.backend->find(record.container_id);
    if (container && container->state == backend::ContainerState::created) return false;
    if (!container || !container->is_running() || !keeps_files_at_end(context, *container)) return true;
    try {
      health = context.connect(*container, record)->health();
      return true;
    } catch (const SandboxError&) {
      return false;
    }
  });
  if (!container || !health || (health->ready && !health->has_expired)) return container;
  context.backend->stop(container->id);
  return context.backend->find(container->id);
}

// The note and the watchdog let another resume finish this one, if it is killed.
void begin_return(std::optional<Watchdog>& watchdog, const Manager::Context& context,
                  const backend::Container& container) {
  if (!watchdog) watchdog.emplace(context, std::vector<std::string>{"resume", describe(container).name});
  watchdog->await_launch();
  replace_file(context.folder_of(container).resume_note(), "");
}

}  // namespace

// The note comes first and goes last, so that `ls` asks the server whenever it may be paused.
void pause(const Sandbox::State& box) {
  box.client->require_revision("pause");
  require_movable_ttl(box, "a pause");
  if (const auto folder = box.context->folder_of(box.container); exists(folder.path()))
    replace_file(folder.pause_note(), "");
  box.client->set_paused(true);
  for (const auto& sidecar : connect_sidecars(*box.context, box.context->folder_of(box.container)))
    sidecar->set_paused(true);
}

void extend(const Sandbox::State& box, std::chrono::milliseconds more) {
  if (more.count() <= 0 || more > wire::limits::timeout)
    fail(ErrorCode::invalid_argument, "the time to add must be from 1 ms to a year", "write it as 30m or 2h");
  const auto health = box.client->require_revision("extend");
  if (health.has_expired) fail_as_ended(box.name, expired_state);
  if (!health.ttl_left)
    fail(ErrorCode::invalid_argument, "the sandbox " + in_quotes(box.name) + " has no ttl",
         "there is nothing to extend: any use resets an idle timeout");
  require_movable_ttl(box, "an extension");
  box.client->set_ttl_left(*health.ttl_left + more);
  for (const auto& sidecar : connect_sidecars(*box.context, box.context->folder_of(box.container)))
    sidecar->set_ttl_left(*health.ttl_left + more);
}

void resume(const std::shared_ptr<const Manager::Context>& context, const backend::Container& found) {
  const auto name = describe(found).name;
  const auto folder = context->folder_of(found);
  const auto lock = lock_sandbox(*context, found);
  auto record = context->record_of(found);
  if (record.container_id.empty()) record.container_id = found.id;
  const bool is_owned = exists(folder.owner_lock());
  const auto group = load_group(folder);
  const bool was_begun = exists(folder.resume_note());
  // A killed resume may have linked or started only some of the services.
  if (group && was_begun && context->backend->features().keeps_ended_files)
    context->backend->stop(record.container_id);
  auto container = is_owned ? context->backend->find(record.container_id) : settle(*context, record);
  if (!container || (has_ended(*container) && !keeps_files_at_end(*context, *container)))
    refuse_to_resume(name,
                     "the engine has removed its files. Only a durable sandbox that is not from a pool "
                     "outlasts its container");
  if (has_ended(*container) && is_owned)
    refuse_to_resume(name, "it has an owner, and only a detached sandbox comes back");
  std::optional<Watchdog> watchdog;
  if (has_ended(*container)) begin_return(watchdog, *context, found);
  if (!container->is_running()) container = run_again(context, *container, context->require_record(found));

  const auto client = context->connect(*container, record);
  if (GatewayFolder{folder}.has_plan()) keep_gateway_alive(context, *container, *client);
  const auto health = client->health();
  if (health.has_expired && is_owned)
    refuse_to_resume(name, "it has an owner, and only a detached sandbox comes back");
  if (health.has_expired && health.revision == 0)
    refuse_to_resume(name, "the release that started it cannot lift a time limit");
  if (health.has_expired) begin_return(watchdog, *context, found);
  auto clients = connect_sidecars(*context, folder);
  for (const auto& sidecar : clients) sidecar->set_paused(false);
  if (health.is_paused) client->set_paused(false);
  ::unlink(folder.pause_note().c_str());
  if (!watchdog && !was_begun) return;
  SavedNotes{folder}.forget_count();
  if (health.revision > 0) client->set_ttl_left(std::nullopt);
  if (group && health.has_expired) {
    if (clients.size() + 1 != group->services.size()) refuse_to_resume(name, "its services are gone");
    for (const auto& sidecar : clients) sidecar->set_ttl_left(std::nullopt);
    clients.insert(clients.begin(), client);
    restart_commands(*group, clients);
  }
  if (record.spec.run_entrypoint && (watchdog || client->processes().empty()))
    run_entrypoint(*client, context->image_of(*container));
  ::unlink(folder.resume_note().c_str());
}

std::optional<std::string> state_told_by_server(const Manager::Context& context,
                                                const backend::Container& container) try {
  const auto folder = context.folder_of(container);
  const auto record = container.is_running() ? folder.load() : std::nullopt;
  if (!record) return std::nullopt;
  const auto& spec = record->spec;
  const auto never = std::chrono::milliseconds::max();
  const std::chrono::seconds age{std::time(nullptr) - container.created + 1};
  const bool may_have_expired =
      record->is_resumable && age >= std::min(spec.ttl.value_or(never), spec.idle_timeout.value_or(never));
  if (!may_have_expired && !exists(folder.pause_note())) return std::nullopt;
  const auto health =
      context.connect(record->route == Route::tcp ? context.find_again(container) : container, *record)
          ->health();
  if (health.has_expired) return expired_state;
  return health.is_paused ? std::optional{"paused"} : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace sandboxctl::lifecycle
