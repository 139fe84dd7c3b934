#include "lifecycle/pool/acquire.h"

#include <algorithm>

#include "backend/labels.h"
#include "base/error.h"
#include "base/rollback.h"
#include "lifecycle/container_request.h"
#include "lifecycle/pool/key.h"
#include "lifecycle/pool/refill.h"
#include "lifecycle/pool/refill_process.h"
#include "lifecycle/work/storage.h"

namespace sandboxctl::lifecycle {
namespace {

// The container is as it was made, and all else is the request's.
void adopt(PendingSandbox& taken, state::Record record, Naming naming) {
  auto& spec = taken.request.spec;
  if (naming == Naming::keep) spec.name = record.spec.name;
  record.is_resumable = std::exchange(spec.durable, false);
  for (std::size_t index = 0; index < spec.mounts.size(); ++index)
    spec.mounts[index].mode = record.spec.mounts.at(index).mode;
  taken.container = {.id = record.container_id,
                     .name = backend::container_name(spec.name),
                     .labels = backend::make_labels(spec, taken.instance, taken.request.context->state.id())};
  record.spec = spec;
  record.warnings.insert(record.warnings.begin(), taken.request.warnings.begin(),
                         taken.request.warnings.end());
  taken.record = std::move(record);
}

void rename_container(PendingSandbox& taken, const PoolFolder& pool) {
  try {
    taken.request.context->backend->rename(taken.container.id, taken.container.name);
  } catch (const UsageError&) {
    taken.move_to_slot(pool.slot(taken.instance));
    backend::fail_as_name_in_use(taken.request.spec.name);
  }
}

void acquire_server(PendingSandbox& taken) {
  const auto& context = *taken.request.context;
  const auto& spec = taken.request.spec;
  taken.folder.show_owner(taken.folder.owner_lock());
  taken.folder.mark_taken_from_pool();
  if (taken.record.route == Route::tcp) taken.container = context.find_again(taken.container);
  taken.client = context.connect(taken.container, taken.record);
  // A server that has no control directory finds that out, and asks for a lease.
  auto lifetime = lifetime_of(spec, taken.folder, *context.backend);
  // The engine would remove its container after a time limit, and leave nothing to resume.
  if (taken.record.is_resumable) lifetime.stays_for_work = lifetime.keeps_sessions = true;
  taken.health = taken.client->claim(lifetime, taken.request.stop);
  // The shell that waited has none of the settings.
  if (needs_settings(spec)) taken.client->close_session("default");
}

// Gives false for a sandbox that has ended.
bool acquire_sandbox(PendingSandbox& taken, const PoolFolder& pool, Naming naming) {
  try {
    if (naming == Naming::rename) taken.request.step("rename", [&] { rename_container(taken, pool); });
    taken.request.step("claim", [&] { acquire_server(taken); });
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::name_in_use || error.code() == ErrorCode::cancelled) throw;
    taken.request.context->emit(EventLevel::debug, error.what());
    return false;
  }
}

}  // namespace

std::vector<PoolFolder> matching_pools(const Manager::Context& context, const Spec& spec) {
  const auto ids = context.state.pools();
  const auto key = ids.empty() ? "" : pool_key(context, spec);
  std::vector<PoolFolder> pools;
  for (const auto& id : ids) {
    if (id.starts_with(key)) pools.emplace_back(context.state, id);
  }
  return pools;
}

std::unique_ptr<Sandbox::State> take_from(const PoolFolder& pool, const StartRequest& request,
                                          Naming naming) {
  for (const auto& instance : pool.waiting()) {
    const auto folder = request.context->state.of(instance);
    auto record = folder.load();
    if (!record || !is_of(request.base, folder, *record)) continue;
    auto owner_lock = state::OwnerLock::take_from(pool.slot(instance), folder.owner_lock());
    if (!owner_lock) continue;
    PendingSandbox taken{request, instance, std::move(owner_lock)};
    adopt(taken, std::move(*record), naming);
    Rollback after_failure{[&] { const RefillLaunch refill{request.context, pool}; }};
    if (!acquire_sandbox(taken, pool, naming)) continue;
    taken.begin_fills();
    auto state = taken.finish();
    after_failure.cancel();
    // The refill starts last, so that it does not compete with taking the sandbox from the pool.
    state->refill = std::make_shared<RefillLaunch>(request.context, pool);
    return state;
  }
  return nullptr;
}

void renew(const PoolFolder& pool, const StartRequest& request) noexcept try {
  auto plan = pool.load();
  if (!plan) return;
  if (const auto problem = pool.problem(); !problem.empty())
    warn_of_refill(*request.context, pool.id(), problem);
  update_plan(*plan, request);
  pool.save(*plan);
  const RefillLaunch refill{request.context, pool};
} catch (const std::exception& error) {
  warn_of_refill(*request.context, pool.id(), error.what());
}

}  // namespace sandboxctl::lifecycle
