#include "sandbox/pool/refill.h"

#include <unistd.h>

#include "base/text.h"

namespace sandboxctl::sandbox {

RefillLaunch::RefillLaunch(std::shared_ptr<const Manager::Host> host, const PoolFolder& pool)
    : host_(std::move(host)), id_(pool.id()), process_(::getpid()) {
  const auto plan = pool.load();
  if (!plan) return;
  launched_ = start_detached(host_->own_process(plan->program, {"pool", "refill", id_}));
}

RefillLaunch::~RefillLaunch() {
  try {
    if (launched_.valid() && process_ == ::getpid()) launched_.get();
  } catch (const std::exception& error) {
    warn_of_refill(*host_, id_, error.what());
  }
}

void warn_of_refill(const Manager::Host& host, const std::string& id, const std::string& why) {
  host.tell(EventLevel::warning, "the pool " + id + " could not be refilled: " + printable(why));
}

}  // namespace sandboxctl::sandbox
