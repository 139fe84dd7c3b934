#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Each network of a group is a link of its own: its members have a veth pair to a bridge in the last of them.
// The engine does not know of a link, so it goes with the containers and leads nowhere else.
namespace sandboxctl::wire {

inline constexpr std::size_t max_group_members = 28, max_group_networks = 8;
inline constexpr std::uint8_t group_prefix_length = 27;
/// The range is reserved for documentation, so it hides no real host and `public` needs no exception for it.
inline constexpr auto group_range = "198.51.100.0/24";

inline std::string group_interface(unsigned network) { return "group" + std::to_string(network); }

constexpr std::array<std::uint8_t, 4> group_address(unsigned network, unsigned member) {
  return {198, 51, 100, static_cast<std::uint8_t>((32 * network) + member + 2)};
}
std::string group_address_text(unsigned network, unsigned member);

/// This FIFO is in the control directory of each member. The leader holds it open, and the others end when it
/// is closed.
inline constexpr auto group_pipe_name = "group";

struct GroupSettings {
  enum class Role { none, leader, follower };

  /// Each is a line for /etc/hosts. They replace those of an earlier call.
  std::vector<std::string> hosts{};
  /// The container's host name moves to this address, if there is one.
  std::string address{};
  Role role = Role::none;
};

std::string encode(const GroupSettings& settings);
GroupSettings decode_group_settings(std::string_view body);

/// These are the signs that a service's command has done starting.
struct Activity {
  /// A TCP port is open to other hosts.
  bool is_listening = false;
  /// A thread is running, or waits for the disk.
  bool is_busy = false;
};

std::string encode(const Activity& activity);
Activity decode_activity(std::string_view body);

}  // namespace sandboxctl::wire
