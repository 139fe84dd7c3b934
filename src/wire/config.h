#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// What the host and the server agree on before they talk.
namespace sandboxctl::wire {

/// Raised when a change would break a client or server of an earlier release.
inline constexpr int protocol_version = 1;

inline constexpr auto install_folder = "/opt/sandboxctl";
inline constexpr auto server_path = "/opt/sandboxctl/server";
inline constexpr auto prepare_path = "/opt/sandboxctl/prepare.sh";
/// For an image that lacks them: the host's bash and BusyBox. It comes last on PATH.
inline constexpr auto shell_folder = "/opt/sandboxctl/bin";
/// The last thing that prepare.sh writes. The payload empties it, since a snapshot holds a full one.
inline constexpr auto prepared_marker = "/opt/sandboxctl/prepared";
/// Only root can enter it.
inline constexpr auto private_folder = "/opt/sandboxctl/private";
/// Where the socket route mounts a folder of the host's.
inline constexpr auto door_folder = "/opt/sandboxctl/private/door";
/// A volume, which outlasts a restart and is in no commit.
inline constexpr auto settings_folder = "/opt/sandboxctl/private/settings";
inline constexpr auto socket_name = "server.sock";
/// In the door: a FIFO that the owner holds open, and removes to detach.
inline constexpr auto owner_pipe_name = "owner";
/// In the door, if the host wants it: a FIFO that the server opens and closes once it listens.
inline constexpr auto bell_name = "bell";
inline constexpr auto lease_protocol = "sandboxctl-lease";
/// Below the ephemeral range, and clear of the ports that development servers pick.
inline constexpr std::uint16_t tcp_port = 29517;

/// Among Config::workdirs: the folder that the server started in, unless that is the root.
inline constexpr auto starting_folder = ".";

/// The container's environment variable that holds the encoded Config. Commands do not inherit it.
inline constexpr auto config_variable = "SANDBOXCTL_CONFIG";

/// When the server ends by itself. A duration of zero is none.
struct Lifetime {
  /// The door's file_identity(). A FIFO joins two processes only where they share a kernel and the file.
  std::string door{};
  /// Where the FIFO does not work: the wait for the first lease, and for another after the last has closed.
  std::chrono::milliseconds first_lease{}, next_lease{};
  std::chrono::milliseconds ttl{}, idle_timeout{};
  /// The engine would remove unapplied work with the container, so a time limit ends only the commands.
  bool stays_for_work = false;
  /// It refuses all use until POST /v1/claim gives it another lifetime.
  bool waits_in_pool = false;
};

struct Config {
  std::string token_sha256{};
  bool listen_on_socket = false;
  bool listen_on_tcp = false;
  /// Set when what the agent writes to a mount is root's on the host.
  bool forbid_setid_modes = false;
  bool agent_is_root = false;
  /// The agent keeps the bounding set of capabilities, for sudo to draw on.
  bool agent_may_sudo = false;
  /// Each is made for the agent if it is missing.
  std::vector<std::string> folders{};
  /// The mount points of overlays. Each is given to the agent, since Podman gives it to root.
  std::vector<std::string> overlays{};
  /// Commands start in the first of these that the agent can enter, else in its home.
  std::vector<std::string> workdirs{};
  /// The first shell waits for PUT /v1/settings.
  bool awaits_settings = false;
  /// `settings_folder` is mounted.
  bool keeps_settings = false;
  /// Mount points, and the file_identity() that each has if the engine mounted what the host meant.
  std::map<std::string, std::string> witnesses{};
  Lifetime lifetime{};
  /// It takes POST /v1/successor.
  bool is_builder = false;
};

std::string encode(const Lifetime& lifetime);
Lifetime decode_lifetime(std::string_view text);

std::string encode(const Config& config);
Config decode_config(std::string_view text);

}  // namespace sandboxctl::wire
