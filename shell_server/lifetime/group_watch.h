#pragma once

#include "loop/event_loop.h"
#include "wire/config.h"
#include "wire/group.h"

namespace sandboxctl::server {

/// Makes a group's services end with its leader, whatever ends that. It does nothing where the control
/// directory is not the host's own.
class GroupWatch {
 public:
  GroupWatch(EventLoop& loop, const wire::Config& config);

  /// The leader must have taken its role before any follower does.
  void take_role(wire::GroupSettings::Role role);
  /// Ends the followers.
  void let_go();

 private:
  void check_pipe();

  EventLoop& loop_;
  const wire::Config& config_;
  UniqueFd pipe_;
  Watch pipe_closed_;
};

}  // namespace sandboxctl::server
