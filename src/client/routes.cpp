#include "client/routes.h"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "base/folder.h"
#include "base/socket.h"
#include "wire/config.h"

namespace sandboxctl::client {

std::filesystem::path socket_in(const std::filesystem::path& control_dir) {
  return control_dir / wire::socket_name;
}

void keep_spare_socket(const std::filesystem::path& control_dir) {
  const auto spare = socket_in(control_dir.parent_path());
  const auto path = socket_in(control_dir);
  if (is_symlink(path)) return;
  ::unlink(spare.c_str());
  // Under a rootless engine the socket is another user's, which the kernel lets us move but not link.
  if (::link(path.c_str(), spare.c_str()) < 0 && ::rename(path.c_str(), spare.c_str()) == 0)
    std::ignore = ::symlink(socket_in("..").c_str(), path.c_str());
}

// Root in the sandbox can swap the socket for a link to the engine's.
net::Dialer socket_route(const std::filesystem::path& control_dir) {
  return [path = socket_in(control_dir), spare = socket_in(control_dir.parent_path())] {
    std::error_code is_no_link;
    const bool is_gone = !status_at(AT_FDCWD, path) || read_symlink(path, is_no_link) == socket_in("..");
    return connect_unix_untrusted(is_gone && status_at(AT_FDCWD, spare) ? spare : path);
  };
}

net::Dialer tcp_route(std::uint16_t host_port) {
  return [host_port] { return connect_loopback(host_port); };
}

}  // namespace sandboxctl::client
