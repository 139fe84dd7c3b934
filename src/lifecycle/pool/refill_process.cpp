#include "lifecycle/pool/refill_process.h"

#include <unistd.h>

#include "base/text.h"

namespace sandboxctl::lifecycle {

RefillLaunch::RefillLaunch(std::shared_ptr<const Manager::Context> context, const PoolFolder& pool)
    : context_(std::move(context)), id_(pool.id()), process_(::getpid()) {
  const auto plan = pool.load();
  if (!plan) return;
  launched_ = start_detached(context_->own_process(plan->program, {"pool", "refill", id_}));
}

RefillLaunch::~RefillLaunch() {
  try {
    if (launched_.valid() && process_ == ::getpid()) launched_.get();
  } catch (const std::exception& error) {
    warn_of_refill(*context_, id_, error.what());
  }
}

void warn_of_refill(const Manager::Context& context, const std::string& id, const std::string& why) {
  context.emit(EventLevel::warning, "the pool " + id + " could not be refilled: " + printable(why));
}

}  // namespace sandboxctl::lifecycle
