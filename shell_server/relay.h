#pragma once

namespace sandboxctl::server {

/// This is the sandbox's end of the tunnel route, in a folder that only root can enter. It is in /dev, the
/// one tmpfs that every engine provides, because a first write to the image's layers takes milliseconds.
inline constexpr auto tunnel_folder = "/dev/sandboxctl-tunnel";
inline constexpr auto tunnel_socket = "/dev/sandboxctl-tunnel/server.sock";

/// Joins stdin and stdout to the server until either side ends. An engine exec runs this.
void relay();

}  // namespace sandboxctl::server
