#include "relay.h"

#include <unistd.h>

#include <sandboxctl/error.h>

#include "base/deadline.h"
#include "base/socket.h"
#include "loop/outbox.h"

namespace sandboxctl::server {
namespace {

// Copies one way, and reads no more until what it read has been written.
class Pump {
 public:
  Pump(EventLoop& loop, int from, int to)
      : loop_(loop),
        from_(from),
        readable_(loop, Readiness::readable, [this] { read(); }),
        outbox_(loop, [this] { resume(); }) {
    set_nonblocking(from);
    set_nonblocking(to);
    outbox_.open(to);
    resume();
  }

 private:
  void read() {
    const auto bytes = read_some(from_, read_buffer());
    if (!bytes) loop_.stop();
    outbox_.write(bytes.value_or(""));
    resume();
  }

  void resume() {
    if (outbox_.is_closed()) loop_.stop();
    readable_.start(outbox_.held() == 0 ? from_ : -1);
  }

  EventLoop& loop_;
  int from_;
  Watch readable_;
  Outbox outbox_;
};

// The host opens tunnels as soon as the container starts, which may be before the server listens.
UniqueFd connect_to_server() {
  UniqueFd server;
  poll_until(Deadline{std::chrono::seconds{2}}, [&] {
    try {
      server = connect_unix(tunnel_socket);
      return true;
    } catch (const Error&) {
      return false;
    }
  });
  return server ? std::move(server) : connect_unix(tunnel_socket);
}

}  // namespace

void relay() {
  const auto server = connect_to_server();
  EventLoop loop;
  Pump inward{loop, STDIN_FILENO, server.get()};
  Pump outward{loop, server.get(), STDOUT_FILENO};
  loop.run();
}

}  // namespace sandboxctl::server
