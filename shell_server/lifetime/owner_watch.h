#pragma once

#include <memory>

#include "lifetime/instance_note.h"
#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Ends the server when its owner dies. It watches something that the owner's kernel closes, and wants no
/// heartbeat, so an owner that is only stopped keeps its sandbox.
class OwnerWatch {
 public:
  OwnerWatch(EventLoop& loop, const wire::Config& config);

  /// Watches whoever owns the sandbox now.
  void follow(const wire::Lifetime& lifetime);
  [[nodiscard]] bool needs_lease() const { return needs_lease_; }
  /// The lease is held while the result lives.
  [[nodiscard]] std::shared_ptr<void> lease();
  /// From now on no lease is needed.
  void detach();

 private:
  bool open_pipe();
  void check_pipe();
  void end();

  EventLoop& loop_;
  std::chrono::milliseconds next_lease_{};
  InstanceNote detached_;
  UniqueFd pipe_;
  Watch pipe_closed_;
  Timer unleased_;
  bool needs_lease_ = false;
  int leases_ = 0;
};

}  // namespace sandboxctl::server
