#pragma once

#include <future>
#include <vector>

#include "lifecycle/context.h"

namespace sandboxctl::lifecycle {

/// Removes everything but the work of each instance whose owner has died. If there is no such instance, it
/// makes no call to the engine.
void sweep_dead_owners(const Manager::Context& context) noexcept;

/// Runs the sweep of dead owners on another thread. A failure is reported by `wait`, on the thread that calls
/// it.
class BackgroundSweep {
 public:
  explicit BackgroundSweep(const Manager::Context& context) : context_(context) {}
  BackgroundSweep(const BackgroundSweep&) = delete;
  BackgroundSweep& operator=(const BackgroundSweep&) = delete;
  ~BackgroundSweep() { wait(); }

  void begin();
  void wait() noexcept;

 private:
  const Manager::Context& context_;
  std::future<void> sweep_;
};

/// Sweeps dead owners, and also removes the leftovers that only a listing of the engine's containers reveals.
std::vector<Leftover> collect_garbage(const Manager::Context& context, const GcOptions& options);

}  // namespace sandboxctl::lifecycle
