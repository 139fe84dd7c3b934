#pragma once

#include <future>
#include <vector>

#include "sandbox/host.h"

namespace sandboxctl::sandbox {

/// Removes all of each instance whose owner has died. With none, it makes no call to the engine.
void sweep_dead_owners(const Manager::Host& host) noexcept;

/// The same beside other work. A failure is told when it is waited for, on the thread that does.
class SweepAside {
 public:
  explicit SweepAside(const Manager::Host& host) : host_(host) {}
  SweepAside(const SweepAside&) = delete;
  SweepAside& operator=(const SweepAside&) = delete;
  ~SweepAside() { wait(); }

  void begin();
  void wait() noexcept;

 private:
  const Manager::Host& host_;
  std::future<void> sweep_;
};

/// The same, and also what only a listing of the engine's containers can show to be left.
std::vector<Leftover> collect_garbage(const Manager::Host& host, const GcOptions& options);

}  // namespace sandboxctl::sandbox
