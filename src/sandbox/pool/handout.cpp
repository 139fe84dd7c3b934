#include "sandbox/pool/handout.h"

#include <algorithm>

#include "base/error.h"
#include "base/rollback.h"
#include "sandbox/labels.h"
#include "sandbox/pool/key.h"
#include "sandbox/pool/refill.h"
#include "sandbox/pool/stock.h"
#include "sandbox/requests.h"

namespace sandboxctl::sandbox {
namespace {

// The container is as it was made, and all else is the order's.
void adopt(Starting& taken, Record record, Naming naming) {
  auto& spec = taken.order.spec;
  if (naming == Naming::keep) spec.name = record.spec.name;
  spec.durable = false;
  for (std::size_t index = 0; index < spec.mounts.size(); ++index)
    spec.mounts[index].mode = record.spec.mounts.at(index).mode;
  taken.container = {.id = record.container_id,
                     .name = container_name(spec.name),
                     .labels = make_labels(spec, taken.instance, taken.order.host->state.id())};
  record.spec = spec;
  record.warnings.insert(record.warnings.begin(), taken.order.warnings.begin(), taken.order.warnings.end());
  taken.record = std::move(record);
}

void rename_container(Starting& taken, const PoolFolder& pool) {
  try {
    taken.order.host->engine->rename(taken.container.id, taken.container.name);
  } catch (const UsageError&) {
    taken.leave_at(pool.ticket(taken.instance));
    fail_as_name_in_use(taken.order.spec.name);
  }
}

void claim_server(Starting& taken) {
  const auto& host = *taken.order.host;
  const auto& spec = taken.order.spec;
  taken.folder.show_owner(taken.folder.claim());
  taken.folder.set_waiting(false);
  if (taken.record.route == Route::tcp) taken.container = host.find_again(taken.container);
  taken.client = host.connect(taken.container, taken.record);
  // A server that has no door finds that out, and asks for a lease.
  const Access access{.has_door = true,
                      .is_remote = !host.engine->socket_path(),
                      .is_pod = host.engine->cluster() != nullptr};
  const auto lifetime = encode(lifetime_of(spec, taken.folder, access));
  taken.health = wire::decode_health(
      taken.client
          ->call({.method = "POST", .target = "/v1/claim", .body = lifetime, .stop = taken.order.stop})
          .body);
  // The shell that waited has none of the settings.
  if (needs_settings(spec)) taken.client->call({.method = "DELETE", .target = "/v1/sessions/default"});
}

// Gives false for a sandbox that has ended.
bool claim_sandbox(Starting& taken, const PoolFolder& pool, Naming naming) {
  try {
    if (naming == Naming::rename) taken.order.step("rename", [&] { rename_container(taken, pool); });
    taken.order.step("claim", [&] { claim_server(taken); });
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::name_in_use || error.code() == ErrorCode::cancelled) throw;
    taken.order.host->tell(EventLevel::debug, error.what());
    return false;
  }
}

}  // namespace

std::vector<PoolFolder> matching_pools(const Manager::Host& host, const Spec& spec) {
  const auto ids = host.state.pools();
  const auto key = ids.empty() ? "" : pool_key(host, spec);
  std::vector<PoolFolder> pools;
  for (const auto& id : ids) {
    if (id.starts_with(key)) pools.emplace_back(host.state, id);
  }
  return pools;
}

std::unique_ptr<Sandbox::State> take_from(const PoolFolder& pool, const Order& order, Naming naming) {
  for (const auto& instance : pool.waiting()) {
    const auto folder = order.host->state.of(instance);
    auto record = folder.load();
    if (!record || !is_of(order.origin, folder, *record)) continue;
    auto claim = Claim::take_from(pool.ticket(instance), folder.claim());
    if (!claim) continue;
    Starting taken{order, instance, std::move(*claim)};
    adopt(taken, std::move(*record), naming);
    Rollback after_failure{[&] { const RefillLaunch refill{order.host, pool}; }};
    if (!claim_sandbox(taken, pool, naming)) continue;
    taken.begin_fills();
    auto state = taken.finish();
    after_failure.cancel();
    // Last, so that it does not compete with the claim.
    state->refill = std::make_shared<RefillLaunch>(order.host, pool);
    return state;
  }
  return nullptr;
}

void renew(const PoolFolder& pool, const Order& order) noexcept try {
  auto plan = pool.load();
  if (!plan) return;
  if (const auto problem = pool.problem(); !problem.empty()) warn_of_refill(*order.host, pool.id(), problem);
  aim_at(*plan, order);
  pool.save(*plan);
  const RefillLaunch refill{order.host, pool};
} catch (const std::exception& error) {
  warn_of_refill(*order.host, pool.id(), error.what());
}

}  // namespace sandboxctl::sandbox
