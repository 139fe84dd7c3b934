#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/fd.h"

namespace sandboxctl {

/// Connects to a socket at a path of any length. Throws the FileError that suits the reason.
UniqueFd connect_unix(const std::string& path);
/// Connects to a path that someone else can replace. The last part must be a socket, not a link to one.
UniqueFd connect_unix_untrusted(const std::string& path);
UniqueFd connect_loopback(std::uint16_t port);
UniqueFd connect_loopback6(std::uint16_t port);

/// All listening sockets are non-blocking. A stale socket at `path` is replaced.
UniqueFd listen_unix(const std::string& path);
UniqueFd listen_tcp(std::uint16_t port);
/// `address` is an IPv4 address, in the host's byte order.
UniqueFd listen_tcp(std::uint32_t address, std::uint16_t port);
/// Port 0 picks a free port.
UniqueFd listen_loopback(std::uint16_t port);
std::uint16_t bound_port(int socket);

std::pair<UniqueFd, UniqueFd> make_socket_pair();

/// Blocks SIGPIPE in this thread, because TLS libraries write without MSG_NOSIGNAL.
void block_sigpipe();

/// Sends what fits without blocking or raising SIGPIPE. Gives std::nullopt if the peer is gone.
std::optional<std::size_t> send_some(int socket, std::string_view data);
/// Blocks until all is sent. Gives false if the peer is gone.
bool send_all(int socket, std::string_view data);

}  // namespace sandboxctl
