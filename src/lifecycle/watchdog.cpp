#include "lifecycle/watchdog.h"

#include <sys/socket.h>

#include <tuple>

#include "base/socket.h"

namespace sandboxctl::lifecycle {

// A shell does the waiting, since it starts in a tenth of the time that our program takes.
Watchdog::Watchdog(const Manager::Context& context, std::vector<std::string> arguments) {
  const auto program = context.installed_program();
  if (!program) return;
  auto process = context.own_process(*program, std::move(arguments));
  process.argv.insert(process.argv.begin(), {"/bin/sh", "-c", R"(read -r done || exec "$@")", "watchdog"});
  std::tie(ours_, theirs_) = make_socket_pair();
  process.input_fd = theirs_.get();
  launched_ = start_detached(std::move(process));
}

Watchdog::~Watchdog() {
  await_launch();
  if (ours_) ::send(ours_.get(), "\n", 1, MSG_NOSIGNAL);
}

void Watchdog::await_launch() const {
  if (launched_.valid()) launched_.wait();
}

}  // namespace sandboxctl::lifecycle
