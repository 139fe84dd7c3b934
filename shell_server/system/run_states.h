#pragma once

#include <sys/types.h>

#include <map>

namespace sandboxctl::server {

/// Gives each process that has a thread which is neither stopped nor dead, with its parent. It leaves out
/// the server and the tunnels to it.
std::map<pid_t, pid_t> running_processes();

/// Tells whether a thread of any of those is running, or waits for the disk.
bool has_busy_thread();

/// Kills every process but the server and the tunnels to it. Call it only as a sandbox's first process.
void kill_all_but_tunnels();

}  // namespace sandboxctl::server
