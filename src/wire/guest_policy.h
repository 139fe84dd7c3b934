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
/// The egress event stream and the connections that carry a client's bytes both upgrade to this protocol. On
/// either, the server waits for one byte before it sends anything.
inline constexpr auto gateway_protocol = "sandboxctl-gateway";
inline constexpr std::size_t max_proxy_connections = 256;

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
  /// An event with no command says that a client is waiting for a connection.
  std::optional<std::string> command{};
};

inline constexpr std::size_t longest_noted_command = 8192;

std::string encode(const EgressEvent& event);
EgressEvent decode_egress_event(std::string_view line);

}  // namespace sandboxctl::wire
