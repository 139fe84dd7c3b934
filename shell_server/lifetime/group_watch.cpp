#include "lifetime/group_watch.h"

#include <fcntl.h>

#include "base/folder.h"
#include "loop/log.h"

namespace sandboxctl::server {

GroupWatch::GroupWatch(EventLoop& loop, const wire::Config& config)
    : loop_(loop), config_(config), pipe_closed_(loop, Readiness::readable, [this] { check_pipe(); }) {}

void GroupWatch::take_role(wire::GroupSettings::Role role) {
  using Role = wire::GroupSettings::Role;
  const auto& identity = config_.lifetime.control_dir;
  if (role == Role::none || identity.empty() || file_identity(wire::control_dir_path) != identity) return;
  let_go();
  const auto path = std::string{wire::control_dir_path} + "/" + wire::group_pipe_name;
  pipe_.reset(::open(path.c_str(), (role == Role::leader ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC));
  if (!pipe_ || role == Role::leader) return;
  pipe_closed_.start(pipe_.get());
  // A writer that had gone before the open raises no event.
  check_pipe();
}

void GroupWatch::let_go() {
  pipe_closed_.stop();
  pipe_.reset();
}

void GroupWatch::check_pipe() {
  if (read_some(pipe_.get(), read_buffer())) return;
  log("the sandbox that this service belongs to has ended");
  loop_.stop();
}

}  // namespace sandboxctl::server
