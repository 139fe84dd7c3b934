#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/command.h>

// This file describes the part of a policy that the server applies. That part holds no rule and no secret.
namespace sandboxctl::wire {

/// This port on the sandbox's loopback leads to the gateway.
inline constexpr std::uint16_t proxy_port = 29518;
/// The server writes GuestPolicy::files to this folder.
inline constexpr auto policy_folder = "/opt/sandboxctl/gateway";
/// This one of the files has the certificate of the gateway's authority.
inline constexpr auto authority_file = "ca.pem";
/// The egress event stream and the connections that carry a client's bytes both upgrade to this protocol. On
/// either, the server waits for one byte before it sends anything.
inline constexpr auto gateway_protocol = "sandboxctl-gateway";
/// The gateway takes fewer, so that it is the one to close idle clients and to refuse others.
inline constexpr std::size_t max_proxy_connections = 4608;

/// Lists the paths that Landlock lets the agent use.
struct Confinement {
  /// If set, it is an error when any part cannot be enforced.
  bool is_strict = false;
  std::vector<std::string> read_only{}, read_write{};
};

struct GuestPolicy {
  /// These variables override Settings::env.
  Environment env{};
  /// Maps file names to contents. Anyone can read and run these files.
  std::map<std::string, std::string> files{};
  std::optional<Confinement> confinement{};
  /// The server listens for these names from the start, so that no program inside can take their ports.
  std::map<std::string, std::vector<std::uint16_t>> tcp_ports{};
  /// The server changes no file in these folders.
  std::vector<std::string> mounts{};
};

std::string encode(const GuestPolicy& guest_policy);
GuestPolicy decode_guest_policy(std::string_view body);

struct Enforcement {
  /// The version is zero if Landlock was not applied.
  int landlock_abi = 0;
  /// Each entry names a part of the confinement that could not be applied, and why.
  std::vector<std::string> shortfalls{};
};

std::string encode(const Enforcement& enforcement);
Enforcement decode_enforcement(std::string_view body);

/// The server sends each event to the gateway as one line.
struct EgressEvent {
  /// A `client` is waiting for a connection. After `end` it sends no more. A `lookup` asks for a NamePorts.
  /// The kernel has `refused` a connection to the name, or with none, to a bare address.
  enum class Kind { client, command, end, lookup, refused };

  Kind kind = Kind::client;
  /// This is the command, the name, or the `HOST:PORT` that a client dialled. It is empty for a client of the
  /// proxy port.
  std::string text{};
  /// The first release gave its clients no number.
  std::uint64_t client = 0;
  /// The client has sent this many bytes in all. A tunnel cannot carry a half-close, so this stands for it.
  std::uint64_t bytes = 0;
};

/// The gateway answers a lookup with one such line. A name with no ports does not exist.
struct NamePorts {
  std::string name{};
  std::vector<std::uint16_t> ports{};
};

std::string encode(const NamePorts& answer);
NamePorts decode_name_ports(std::string_view line);

inline constexpr std::size_t longest_noted_command = 8192;

std::string encode(const EgressEvent& event);
EgressEvent decode_egress_event(std::string_view line);

}  // namespace sandboxctl::wire
