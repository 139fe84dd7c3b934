#pragma once

#include <future>

#include "sandbox/pool/folder.h"

namespace sandboxctl::sandbox {

/// Launches the process that refills a pool. A launch takes a third as long as a claim, so it is only waited
/// for when this is dropped, which must be before the process ends. A failure is a warning.
class RefillLaunch {
 public:
  RefillLaunch(std::shared_ptr<const Manager::Host> host, const PoolFolder& pool);
  RefillLaunch(const RefillLaunch&) = delete;
  RefillLaunch& operator=(const RefillLaunch&) = delete;
  ~RefillLaunch();

 private:
  std::shared_ptr<const Manager::Host> host_;
  std::string id_;
  /// A child that it forks has no such thread to wait for.
  pid_t process_;
  std::future<void> launched_;
};

void warn_of_refill(const Manager::Host& host, const std::string& id, const std::string& why);

}  // namespace sandboxctl::sandbox
