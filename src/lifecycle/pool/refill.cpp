#include "lifecycle/pool/refill.h"

#include <algorithm>
#include <future>

#include <sandboxctl/sandboxctl.h>

#include "backend/labels.h"
#include "base/error.h"
#include "base/text.h"
#include "lifecycle/pool/key.h"
#include "spec/resolve.h"

namespace sandboxctl::lifecycle {
namespace {

// An engine mostly waits for the kernel, and more than this only slows the starts of others.
constexpr std::size_t max_at_once = 4;

void in_batches(std::size_t count, const std::function<void(std::size_t)>& work) {
  for (std::size_t next = 0; next < count;) {
    std::vector<std::future<void>> batch;
    while (next < count && batch.size() < max_at_once)
      batch.push_back(std::async(std::launch::async, work, next++));
    for (auto& one : batch) one.get();
  }
}

void discard_all(const Manager::Context& context, const PoolFolder& pool,
                 const std::vector<std::string>& instances) {
  in_batches(instances.size(), [&](std::size_t index) { discard(context, pool, instances[index]); });
}

void discard_unwanted(const Manager::Context& context, const PoolFolder& pool, const PoolPlan& plan) {
  auto unwanted = pool.waiting();
  const auto running = running_instances(context);
  std::size_t kept = 0;
  std::erase_if(unwanted, [&](const std::string& instance) {
    const auto folder = context.state.of(instance);
    const auto record = folder.load();
    return running.contains(instance) && record && is_of(plan.base, folder, *record) && ++kept <= plan.size;
  });
  discard_all(context, pool, unwanted);
}

// The event handler is promised the thread of the call, so these starts tell nothing.
StartRequest request_for(const Manager::Context& context, const PoolPlan& plan, const std::stop_token& stop) {
  const auto refuse = [](const std::string& why) {
    fail(ErrorCode::unsupported, why, "drain the pool, and fill it again");
  };
  if (plan.version != version())
    refuse("the pool is of release " + plan.version + ", and " + plan.program.string() + " is not");
  if (plan.shape != fixed_settings_digest(plan.spec))
    refuse("a mounted folder or file has been removed or replaced, or an earlier build filled the pool");
  StartRequest request{.context = context.without_events(),
                       .spec = plan.spec,
                       .stop = stop,
                       .base = plan.base,
                       .waits_in_pool = true};
  try {
    request.base.image = context.backend->obtain_image(
        {.reference = plan.base.image.id, .node_selector = plan.spec.node_selector}, request.context->emit,
        stop);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::image_not_found) throw;
    refuse("the pool's image has been removed");
  }
  request.spec.ttl = plan.max_wait;
  return request;
}

void add_one(const PoolFolder& pool, StartRequest request) {
  request.spec.name = spec::random_name();
  const auto made = launch(std::move(request));
  made->folder.save(made->record);
  made->folder.show_owner(exists(pool.owner_lock()) ? pool.owner_lock() : "");
  made->move_to_slot(pool.slot(made->instance));
}

}  // namespace

bool is_of(const BaseImage& base, const state::SandboxFolder& folder, const state::Record& record) {
  return folder.image() == base.image.id && record.agent == base.agent;
}

void refill(const std::shared_ptr<const Manager::Context>& context, const PoolFolder& pool,
            const std::stop_token& stop) try {
  // Only once, or sandboxes that end as soon as they start would keep this going.
  if (const auto plan = pool.load()) discard_unwanted(*context, pool, *plan);
  while (const auto plan = pool.load()) {
    const auto ready = pool.waiting().size();
    if (ready >= plan->size || state::OwnerLock::take_over(pool.owner_lock())) break;
    const auto request = request_for(*context, *plan, stop);
    in_batches(std::min(plan->size - ready, max_at_once), [&](std::size_t) { add_one(pool, request); });
    context->emit(EventLevel::detail,
                  std::to_string(pool.waiting().size()) + " of " + std::to_string(plan->size) + " are ready");
  }
  context->emit(EventLevel::detail, "");
  if (!pool.problem().empty()) pool.note_problem("");
} catch (const Error& error) {
  if (error.code() != ErrorCode::cancelled) pool.note_problem(error.what());
  throw;
}

// Without a plan, a refill that is under way ends after its batch.
void drain(const Manager::Context& context, const PoolFolder& pool) {
  pool.drop_plan();
  const auto lock = pool.lock();
  discard_all(context, pool, pool.waiting());
  pool.remove();
}

void discard(const Manager::Context& context, const PoolFolder& pool, const std::string& instance) {
  const auto folder = context.state.of(instance);
  const auto owner_lock = state::OwnerLock::take_from(pool.slot(instance), folder.owner_lock());
  if (!owner_lock) return;
  if (const auto record = folder.load()) context.backend->remove(record->container_id);
  context.remove_remains(instance);
}

std::set<std::string> running_instances(const Manager::Context& context) {
  std::set<std::string> running;
  for (const auto& container : context.backend->list(backend::home_label + ("=" + context.state.id()))) {
    if (container.is_running()) running.insert(instance_of(container).value_or(""));
  }
  return running;
}

std::optional<PoolInfo> describe(const Manager::Context& context, const PoolFolder& pool,
                                 const std::set<std::string>& running) {
  const auto plan = pool.load();
  if (!plan || plan->place != place_of(context)) return std::nullopt;
  const auto ready = std::ranges::count_if(pool.waiting(), [&](auto& one) { return running.contains(one); });
  return PoolInfo{.id = pool.id(),
                  .image = plan->spec.image,
                  .size = plan->size,
                  .ready = static_cast<std::size_t>(ready),
                  .detached = !exists(pool.owner_lock()),
                  .problem = printable(pool.problem())};
}

}  // namespace sandboxctl::lifecycle
