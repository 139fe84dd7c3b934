#pragma once

#include <string_view>

// These calls make the link of wire/group_network.h. They take NET_ADMIN, so a temporary container runs them
// in the network namespace of a member. `member` is that one's index in the group.
namespace sandboxctl::server {

/// Makes a veth pair, and puts its other end in the network namespace of PID 1, which is the last member's.
void join_group(std::string_view member);

/// Makes the bridge in the last member, after all the others have joined.
void bridge_group(std::string_view member);

}  // namespace sandboxctl::server
