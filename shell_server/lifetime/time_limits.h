#pragma once

#include <memory>

#include <sandboxctl/error.h>

#include "lifetime/instance_note.h"
#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Enforces the ttl and the idle timeout. At either, every process is killed and commands are refused, also
/// after a restart. The work can be read until the server ends.
class TimeLimits {
 public:
  TimeLimits(EventLoop& loop, const wire::Config& config);

  /// Starts the clocks, unless they run.
  void begin();
  /// Ends the wait in a pool, and starts the clocks anew. Throws unless the sandbox still waits.
  void hand_out(const wire::Lifetime& lifetime);
  /// Throws while it waits in a pool.
  void require_handed_out() const;
  /// The sandbox is not idle while the result lives.
  [[nodiscard]] std::shared_ptr<void> busy();
  /// Throws sandbox_dead once a limit is reached.
  void require_time_left() const;

 private:
  void expire(const std::string& reason);
  void rest();

  wire::Lifetime limits_;
  /// When the clocks began, in milliseconds since 1970, or else why the sandbox has expired.
  InstanceNote note_;
  Timer ttl_, idle_, end_;
  bool has_begun_ = false;
  std::string expiry_;
  std::chrono::milliseconds linger_;
  int calls_ = 0;
};

}  // namespace sandboxctl::server
