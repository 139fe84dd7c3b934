#pragma once

#include <sys/types.h>

#include <string_view>

// These calls make the link of wire/group_network.h. They take NET_ADMIN, so a temporary container or the
// local engine's helper runs them in the network namespace of a member. `member` is that one's index in the
// group.
namespace sandboxctl::server {

/// Makes a veth pair, and puts its other end in the network namespace of a process of the last member.
void join_group(std::string_view member, pid_t in_last_member);

/// Makes the bridge in the last member, after all the others have joined.
void bridge_group(std::string_view member);

}  // namespace sandboxctl::server
