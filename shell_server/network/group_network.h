#pragma once

#include <sys/types.h>

#include <vector>

// These two make the links that wire/group.h describes. Each needs NET_ADMIN in the member's network.
namespace sandboxctl::server {

/// `in_last_member` is any process of the network's last member.
void join_group(unsigned network, unsigned member, pid_t in_last_member);
/// Runs in the last of the network's `members`, and waits for the others to join.
void bridge_group(unsigned network, const std::vector<unsigned>& members);

}  // namespace sandboxctl::server
