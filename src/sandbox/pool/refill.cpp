#include "sandbox/pool/refill.h"

#include <unistd.h>

#include "base/text.h"

namespace sandboxctl::sandbox {

RefillLaunch::RefillLaunch(std::shared_ptr<const Manager::Host> host, const PoolFolder& pool)
    : host_(std::move(host)), id_(pool.id()), process_(::getpid()) {
  const auto plan = pool.load();
  if (!plan) return;
  Subprocess refill{.argv = {plan->program, "pool", "refill", id_}, .env = own_environment()};
  if (!host_->named_engine.empty()) refill.argv.insert(refill.argv.end(), {"--engine", host_->named_engine});
  const std::string state = "SANDBOXCTL_STATE_DIR=";
  std::erase_if(refill.env, [&](const std::string& entry) { return entry.starts_with(state); });
  refill.env.push_back(state + host_->state.path().string());
  launched_ = start_detached(std::move(refill));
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
