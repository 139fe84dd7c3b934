#pragma once

namespace sandboxctl::server {

/// The inner end of the tunnel route. It is reached through a folder that only root can enter, in the one
/// tmpfs that every engine provides: a first write to the image's layers takes milliseconds.
inline constexpr auto tunnel_folder = "/dev/sandboxctl-tunnel";
inline constexpr auto tunnel_socket = "/dev/sandboxctl-tunnel/server.sock";

/// Joins stdin and stdout to the server until either side ends. An engine exec runs this.
void relay();

}  // namespace sandboxctl::server
