#pragma once

#include <future>

#include "lifecycle/pool/folder.h"

namespace sandboxctl::lifecycle {

/// Launches the process that refills a pool. That takes a third as long as taking a sandbox from the pool, so
/// only the destructor waits for it, and must run before this process ends. A failure is a warning.
class RefillLaunch {
 public:
  RefillLaunch(std::shared_ptr<const Manager::Context> context, const PoolFolder& pool);
  RefillLaunch(const RefillLaunch&) = delete;
  RefillLaunch& operator=(const RefillLaunch&) = delete;
  ~RefillLaunch();

 private:
  std::shared_ptr<const Manager::Context> context_;
  std::string id_;
  /// Only this process waits, since a forked child does not have the launching thread.
  pid_t process_;
  std::future<void> launched_;
};

void warn_of_refill(const Manager::Context& context, const std::string& id, const std::string& why);

}  // namespace sandboxctl::lifecycle
