#pragma once

#include <memory>

#include <sandboxctl/error.h>

#include "lifetime/instance_note.h"
#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Enforces the ttl and the idle timeout. When either passes, every process is killed and commands are
/// refused, even after a restart. The work can be read until the server ends.
class TimeLimits {
 public:
  TimeLimits(EventLoop& loop, const wire::Config& config);

  /// Starts the clocks, unless they are running already.
  void begin();
  /// Ends the wait in a pool, and starts the clocks anew. Throws unless the sandbox still waits.
  void start_clocks(const wire::Lifetime& lifetime);
  /// Throws while the sandbox waits in a pool.
  void require_handed_out() const;
  /// Holds off the idle timeout for as long as the returned handle lives.
  [[nodiscard]] std::shared_ptr<void> busy();
  /// The clocks stand still between these two.
  void pause();
  void resume();
  /// Takes commands again after a limit. The ttl has this much left, or else starts anew.
  void renew(std::optional<std::chrono::milliseconds> left);
  [[nodiscard]] std::optional<std::chrono::milliseconds> ttl_left() const;
  [[nodiscard]] bool has_expired() const { return !expiry_.empty(); }
  /// Throws sandbox_dead once a limit is reached.
  void require_time_left() const;

  std::function<void()> on_expiry = [] {};

 private:
  void expire(const std::string& reason);
  void rest();
  void write_note(const std::string& text) const;
  void set_ttl_left(std::chrono::milliseconds left);

  wire::Lifetime limits_;
  /// The note holds when the clocks began, in milliseconds since 1970, or else why the sandbox has expired.
  InstanceNote note_;
  Timer ttl_, idle_, end_;
  bool has_begun_ = false;
  Clock::time_point ttl_ends_;
  std::optional<Clock::time_point> paused_since_;
  std::string expiry_;
  std::chrono::milliseconds linger_;
  int calls_ = 0;
};

}  // namespace sandboxctl::server
