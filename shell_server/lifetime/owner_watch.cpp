#include "lifetime/owner_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/folder.h"
#include "base/rollback.h"
#include "loop/log.h"

namespace sandboxctl::server {
namespace {

std::string owner_pipe_path() { return std::string{wire::control_dir_path} + "/" + wire::owner_pipe_name; }

}  // namespace

OwnerWatch::OwnerWatch(EventLoop& loop, const wire::Config& config)
    : loop_(loop),
      detached_(config, "detached"),
      pipe_closed_(loop, Readiness::readable, [this] { check_pipe(); }),
      unleased_(loop, [this] { end(); }) {
  follow(config.lifetime);
}

void OwnerWatch::follow(const wire::Lifetime& lifetime) {
  next_lease_ = lifetime.next_lease;
  if (!lifetime.control_dir.empty() && file_identity(wire::control_dir_path) == lifetime.control_dir &&
      open_pipe())
    return;
  needs_lease_ = lifetime.first_lease.count() > 0 && !detached_.read();
  if (needs_lease_) unleased_.start(lifetime.first_lease);
}

// Gives false if the control directory cannot show whether the owner is alive.
bool OwnerWatch::open_pipe() {
  pipe_closed_.stop();
  pipe_.reset();
  pipe_.reset(::open(owner_pipe_path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!pipe_) return errno == ENOENT;
  if (!S_ISFIFO(status_of(pipe_.get()).st_mode)) return false;
  // A writer that had gone before the open raises no event.
  if (read_some(pipe_.get(), read_buffer())) {
    pipe_closed_.start(pipe_.get());
  } else {
    end();
  }
  return true;
}

// An owner that lets go on purpose has first removed the pipe, or put the next owner's in its place.
void OwnerWatch::check_pipe() {
  if (!read_some(pipe_.get(), read_buffer()) && !open_pipe()) end();
}

std::shared_ptr<void> OwnerWatch::lease() {
  ++leases_;
  unleased_.stop();
  return std::make_shared<Rollback>([this] {
    if (--leases_ == 0 && needs_lease_) unleased_.start(next_lease_);
  });
}

void OwnerWatch::detach() {
  detached_.write("");
  needs_lease_ = false;
  unleased_.stop();
}

void OwnerWatch::end() {
  log("the owner has gone");
  loop_.stop();
}

}  // namespace sandboxctl::server
