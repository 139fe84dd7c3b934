#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/command.h>

// The server's share of a policy. It holds no rule and no secret.
namespace sandboxctl::wire {

/// The sandbox's loopback port that leads to the gateway.
inline constexpr std::uint16_t proxy_port = 29518;
/// Where Guard::files are put.
inline constexpr auto guard_folder = "/opt/sandboxctl/gateway";
/// Of the connection on which the server tells its news, and of those that carry a client's bytes. On
/// either, the server waits for one byte before it speaks.
inline constexpr auto gateway_protocol = "sandboxctl-gateway";
inline constexpr std::size_t most_proxy_connections = 256;

/// What Landlock leaves to the agent.
struct Confinement {
  /// Less than all of it is an error.
  bool is_strict = false;
  std::vector<std::string> read_only{}, read_write{};
};

struct Guard {
  /// These win over Settings::env.
  Environment env{};
  /// By name. Anyone can read and run them.
  std::map<std::string, std::string> files{};
  std::optional<Confinement> confinement{};
};

std::string encode(const Guard& guard);
Guard decode_guard(std::string_view body);

struct Enforcement {
  /// Zero if Landlock was not applied.
  int landlock_abi = 0;
  /// What of the confinement could not be applied, and why.
  std::vector<std::string> shortfalls{};
};

std::string encode(const Enforcement& enforcement);
Enforcement decode_enforcement(std::string_view body);

/// One line from the server to the gateway.
struct News {
  /// Null says that a client waits for a connection.
  std::optional<std::string> command{};
};

inline constexpr std::size_t longest_noted_command = 8192;

std::string encode(const News& news);
News decode_news(std::string_view line);

}  // namespace sandboxctl::wire
