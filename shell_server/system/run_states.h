#pragma once

#include <sys/types.h>

#include <map>

namespace sandboxctl::server {

/// Gives each process that has a thread which is neither stopped nor dead, with its parent. It leaves out
/// the server and the tunnels to it.
std::map<pid_t, pid_t> running_processes();

}  // namespace sandboxctl::server
