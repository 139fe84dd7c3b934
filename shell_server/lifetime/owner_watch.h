#pragma once

#include <memory>

#include "lifetime/instance_note.h"
#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Ends the server when its owner dies. It watches a FIFO or a connection that the owner's kernel closes.
/// There is no heartbeat, so an owner that is merely suspended keeps its sandbox.
class OwnerWatch {
 public:
  OwnerWatch(EventLoop& loop, const wire::Config& config);

  /// Watches whoever owns the sandbox now.
  void follow(const wire::Lifetime& lifetime);
  [[nodiscard]] bool needs_lease() const { return needs_lease_; }
  /// Takes a lease, which lasts as long as the returned handle.
  [[nodiscard]] std::shared_ptr<void> lease();
  /// Lets the server run on without a lease, even after a restart.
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
