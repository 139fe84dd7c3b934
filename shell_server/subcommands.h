#pragma once

#include <string>
#include <vector>

#include "base/fd.h"

// The host runs these subcommands of the server's program, since the image may have no tools for the same
// jobs.
namespace sandboxctl::server {

/// Connects to a port of the sandbox's loopback. A send on the socket waits for as long as it takes.
UniqueFd connect_to_own_port(std::uint16_t port);

/// Joins stdin and stdout to a port on the sandbox's loopback, until the port's side ends.
void connect_streams(const std::string& port);

/// Connects to a port on the sandbox's loopback. With a path, sends a GET and prints the reply's first line.
void probe_port(const std::string& port, const std::string& path);

/// Prints the version of Landlock that the kernel and the seccomp profile allow, or 0.
void print_landlock_abi();

/// Removes all that a folder holds.
void empty_folder(const std::string& path);

/// Takes a network, a member and all of that network's members. PID 1 must be in the last of them.
void link_member(const std::vector<std::string>& words);

/// Sets the rules of the `public` network, says so, and waits while a build's steps use the network.
void hold_network(const std::string& rules);

}  // namespace sandboxctl::server
