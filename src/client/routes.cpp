#include "client/routes.h"

#include "base/socket.h"
#include "wire/config.h"

namespace sandboxctl::client {

std::filesystem::path socket_in(const std::filesystem::path& control_dir) {
  return control_dir / wire::socket_name;
}

// Root in the sandbox can swap the socket for a link to the engine's.
net::Dialer socket_route(const std::filesystem::path& control_dir) {
  return [path = socket_in(control_dir)] { return connect_unix_untrusted(path); };
}

net::Dialer tcp_route(std::uint16_t host_port) {
  return [host_port] { return connect_loopback(host_port); };
}

}  // namespace sandboxctl::client
