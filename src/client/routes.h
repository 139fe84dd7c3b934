#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "net/http_client.h"

// The host always dials the server. The third route, the tunnel, belongs to the back end.
namespace sandboxctl::client {

/// `control_dir` is the host folder that the sandbox has mounted.
std::filesystem::path socket_in(const std::filesystem::path& control_dir);

/// Gives the socket a second name outside the control directory. The server can then be reached for a
/// rollback after root in the sandbox has deleted the first.
void keep_spare_socket(const std::filesystem::path& control_dir);
net::Dialer socket_route(const std::filesystem::path& control_dir);
net::Dialer tcp_route(std::uint16_t host_port);

}  // namespace sandboxctl::client
