#include "run/supervisor.h"

namespace sandboxctl::server {

Supervisor::Drain::Drain(Supervisor& owner, UniqueFd from)
    : pipe(std::move(from)), readable(owner.loop, Readiness::readable, [this, &owner] {
        if (read_some(pipe.get(), read_buffer())) return;
        readable.stop();
        owner.loop.retire(std::move(owner.drains_.extract(pipe.get()).mapped()));
      }) {
  readable.start(pipe.get());
}

pid_t Supervisor::spawn_command(Launch launch, const Stdio& stdio) {
  launch.awaits_continue = freezer.is_held();
  const pid_t child = spawn(launch, stdio);
  if (launch.awaits_continue) freezer.resume(child);
  return child;
}

void Supervisor::drain(UniqueFd pipe) {
  const int fd = pipe.get();
  drains_[fd] = std::make_shared<Drain>(*this, std::move(pipe));
}

}  // namespace sandboxctl::server
