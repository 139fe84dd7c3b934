#include "sandbox/pool/stock.h"

#include <algorithm>
#include <future>

#include <sandboxctl/sandboxctl.h>

#include "base/error.h"
#include "base/text.h"
#include "sandbox/boot.h"
#include "sandbox/cluster/fit.h"
#include "sandbox/labels.h"
#include "sandbox/pool/key.h"
#include "spec/resolve.h"

namespace sandboxctl::sandbox {
namespace {

// An engine mostly waits for the kernel, and more than this only slows the starts of others.
constexpr std::size_t most_at_once = 4;

void in_batches(std::size_t count, const std::function<void(std::size_t)>& work) {
  for (std::size_t next = 0; next < count;) {
    std::vector<std::future<void>> batch;
    while (next < count && batch.size() < most_at_once)
      batch.push_back(std::async(std::launch::async, work, next++));
    for (auto& one : batch) one.get();
  }
}

void discard_all(const Manager::Host& host, const PoolFolder& pool,
                 const std::vector<std::string>& instances) {
  in_batches(instances.size(), [&](std::size_t index) { discard(host, pool, instances[index]); });
}

void discard_unwanted(const Manager::Host& host, const PoolFolder& pool, const PoolPlan& plan) {
  auto unwanted = pool.waiting();
  const auto running = running_instances(host);
  std::size_t kept = 0;
  std::erase_if(unwanted, [&](const std::string& instance) {
    const auto folder = host.state.of(instance);
    const auto record = folder.load();
    return running.contains(instance) && record && is_of(plan.origin, folder, *record) && ++kept <= plan.size;
  });
  discard_all(host, pool, unwanted);
}

// The event handler is promised the thread of the call, so these starts tell nothing.
Order order_for(const Manager::Host& host, const PoolPlan& plan, const std::stop_token& stop) {
  const auto refuse = [](const std::string& why) {
    fail(ErrorCode::unsupported, why, "drain the pool, and fill it again");
  };
  if (plan.version != version())
    refuse("the pool is of release " + plan.version + ", and " + plan.program.string() + " is not");
  if (plan.shape != shape_of(plan.spec)) refuse("a mounted folder or file has been removed or replaced");
  const auto& id = plan.origin.image.id;
  auto image =
      host.engine->cluster() != nullptr ? image_on_nodes(id, plan.spec) : host.engine->find_image(id);
  if (!image) refuse("the pool's image has been removed");

  Order order{.host = host.without_events(),
              .spec = plan.spec,
              .stop = stop,
              .origin = plan.origin,
              .waits_in_pool = true};
  order.origin.image = std::move(image).value_or(engine::Image{});
  order.spec.ttl = plan.max_wait;
  return order;
}

void add_one(const PoolFolder& pool, Order order) {
  order.spec.name = spec::random_name();
  const auto made = boot(std::move(order));
  made->folder.save(made->record);
  made->folder.show_owner(exists(pool.claim()) ? pool.claim() : "");
  made->leave_at(pool.ticket(made->instance));
}

}  // namespace

bool is_of(const Origin& origin, const SandboxFolder& folder, const Record& record) {
  return folder.image() == origin.image.id && record.agent == origin.agent;
}

void top_up(const std::shared_ptr<const Manager::Host>& host, const PoolFolder& pool,
            const std::stop_token& stop) try {
  // Only once, or sandboxes that end as soon as they start would keep this going.
  if (const auto plan = pool.load()) discard_unwanted(*host, pool, *plan);
  while (const auto plan = pool.load()) {
    const auto ready = pool.waiting().size();
    if (ready >= plan->size || Claim::take_over(pool.claim())) break;
    const auto order = order_for(*host, *plan, stop);
    in_batches(std::min(plan->size - ready, most_at_once), [&](std::size_t) { add_one(pool, order); });
    host->tell(EventLevel::detail,
               std::to_string(pool.waiting().size()) + " of " + std::to_string(plan->size) + " are ready");
  }
  host->tell(EventLevel::detail, "");
  if (!pool.problem().empty()) pool.note_problem("");
} catch (const Error& error) {
  if (error.code() != ErrorCode::cancelled) pool.note_problem(error.what());
  throw;
}

// Without a plan, a refill that is under way ends after its batch.
void drain(const Manager::Host& host, const PoolFolder& pool) {
  pool.drop_plan();
  const auto lock = pool.lock();
  discard_all(host, pool, pool.waiting());
  pool.remove();
}

void discard(const Manager::Host& host, const PoolFolder& pool, const std::string& instance) {
  const auto folder = host.state.of(instance);
  const auto claim = Claim::take_from(pool.ticket(instance), folder.claim());
  if (!claim) return;
  if (const auto record = folder.load()) host.engine->remove(record->container_id);
  host.remove_remains(instance);
}

std::set<std::string> running_instances(const Manager::Host& host) {
  std::set<std::string> running;
  for (const auto& container : host.engine->list(home_label + ("=" + host.state.id()))) {
    if (container.state == "running") running.insert(instance_of(container).value_or(""));
  }
  return running;
}

std::optional<PoolInfo> describe(const Manager::Host& host, const PoolFolder& pool,
                                 const std::set<std::string>& running) {
  const auto plan = pool.load();
  if (!plan || plan->place != place_of(host)) return std::nullopt;
  const auto ready = std::ranges::count_if(pool.waiting(), [&](auto& one) { return running.contains(one); });
  return PoolInfo{.id = pool.id(),
                  .image = plan->spec.image,
                  .size = plan->size,
                  .ready = static_cast<std::size_t>(ready),
                  .detached = !exists(pool.claim()),
                  .problem = printable(pool.problem())};
}

}  // namespace sandboxctl::sandbox
