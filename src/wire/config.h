#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// This file holds the constants and configuration that the host and the server share.
namespace sandboxctl::wire {

/// Raise this when a change would break a client or server of an earlier release.
inline constexpr int protocol_version = 1;
/// Raise this when the server gains something that a client must know of before it asks.
inline constexpr int protocol_revision = 1;

inline constexpr auto install_folder = "/opt/sandboxctl";
inline constexpr auto server_path = "/opt/sandboxctl/server";
inline constexpr auto prepare_path = "/opt/sandboxctl/prepare.sh";
/// This folder holds the host's bash and BusyBox, for an image that lacks them. It comes last on PATH.
inline constexpr auto shell_folder = "/opt/sandboxctl/bin";
/// prepare.sh writes this file last. The payload empties it, since a snapshot has it filled already.
inline constexpr auto prepared_marker = "/opt/sandboxctl/prepared";
/// Only root can enter this folder.
inline constexpr auto private_folder = "/opt/sandboxctl/private";
/// If the volume at `mount_point` shares layers with a checkpoint, the server finds its upper layer here.
std::string upper_layer_path(std::string_view mount_point);
/// The socket route mounts the control directory, a folder of the host, at this path.
inline constexpr auto control_dir_path = "/opt/sandboxctl/private/door";
/// This folder is a volume, so it survives a restart and is never committed to an image.
inline constexpr auto settings_folder = "/opt/sandboxctl/private/settings";
inline constexpr auto socket_name = "server.sock";
/// The owner holds this FIFO in the control directory open, and removes it to detach.
inline constexpr auto owner_pipe_name = "owner";
/// The host may put this FIFO in the control directory. The server opens and closes it once it listens.
inline constexpr auto ready_fifo_name = "bell";
inline constexpr auto lease_protocol = "sandboxctl-lease";
inline constexpr auto freeze_protocol = "sandboxctl-freeze";
inline constexpr auto port_protocol = "sandboxctl-port";
/// This port is below the ephemeral range, and clear of the ports that development servers pick.
inline constexpr std::uint16_t tcp_port = 29517;

/// Where the server's log is a file, only this much of its end is kept.
inline constexpr std::size_t kept_log_bytes = std::size_t{16} * 1024 * 1024;

/// In Config::workdirs, this stands for the folder that the server started in, unless that is the root.
inline constexpr auto starting_folder = ".";

/// This environment variable of the container holds the encoded Config. Commands do not inherit it.
inline constexpr auto config_variable = "SANDBOXCTL_CONFIG";

/// Says when the server ends by itself. A duration of zero means no limit.
struct Lifetime {
  /// This is the control directory's file_identity(). The owner's FIFO works only if the server sees the same
  /// identity, which shows that both share a kernel and the file.
  std::string control_dir{};
  /// Where the FIFO does not work, the server waits this long for the first lease, and for a new lease after
  /// the last has closed.
  std::chrono::milliseconds first_lease{}, next_lease{};
  std::chrono::milliseconds ttl{}, idle_timeout{};
  /// A time limit ends only the commands, because the engine would remove files that are still wanted.
  bool stays_for_work = false;
  /// The server refuses all use until POST /v1/claim gives it another lifetime.
  bool waits_in_pool = false;
  /// The server saves the shells' state in `settings_folder`, since the sandbox may be resumed.
  bool keeps_sessions = false;
};

struct Config {
  std::string token_sha256{};
  bool listen_on_socket = false;
  bool listen_on_tcp = false;
  /// This is set when the files that the agent writes to a mount belong to root on the host.
  bool forbid_setid_modes = false;
  bool agent_is_root = false;
  /// The agent keeps the bounding set of capabilities, for sudo to draw on.
  bool agent_may_sudo = false;
  /// Each of these folders is made for the agent if it is missing.
  std::vector<std::string> folders{};
  /// The server gives these overlay mount points to the agent, since Podman gives them to root.
  std::vector<std::string> overlays{};
  /// Commands start in the first of these that the agent can enter, else in its home.
  std::vector<std::string> workdirs{};
  /// The first shell waits for PUT /v1/settings.
  bool awaits_settings = false;
  /// `settings_folder` is mounted, so the server saves its settings there.
  bool keeps_settings = false;
  /// Maps each mount point to the file_identity() that it has if the engine mounted the intended file.
  std::map<std::string, std::string> mount_identities{};
  Lifetime lifetime{};
  /// The server accepts POST /v1/successor.
  bool is_builder = false;
  /// Commands get the image's variables, HOME and the caller's variables, and none of ours.
  bool plain_env = false;
  /// The server is not ready, and starts no program, until another container has set the rules of the
  /// `public` network.
  bool awaits_network_rules = false;
  /// The ids of background processes go on from this, so that a handle from before a rollback finds none.
  std::uint64_t last_process_id = 0;
  /// No program gets the capabilities with these bits. The server keeps them, since it needs some itself.
  std::uint64_t dropped_capabilities = 0;
  /// No shell is started ahead of its first use.
  bool is_sidecar = false;
  /// Shells, and calls that name no user, run as this user instead of the agent.
  std::string default_user{};
};

std::string encode(const Lifetime& lifetime);
Lifetime decode_lifetime(std::string_view text);

std::string encode(const Config& config);
Config decode_config(std::string_view text);

}  // namespace sandboxctl::wire
