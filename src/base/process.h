#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/fd.h"

namespace sandboxctl {

/// Gives an id of the running kernel and this process's PID namespace, within which a pid has its meaning.
const std::string& pid_namespace_identity();

/// Gives a text that no other process ever has, and that starts with pid_namespace_identity(). It is empty if
/// there is no such process.
std::string process_identity(pid_t pid);

/// Gives a descriptor that becomes readable when the process has ended, or none if there is no such process.
UniqueFd open_process(pid_t pid);

/// Makes a user namespace. `write_maps` gets a process that is in it.
UniqueFd make_user_namespace(const std::function<void(pid_t)>& write_maps);

/// Removes a cgroup whose processes have ended. One that is gone already is no error.
void remove_cgroup(const std::string& cgroup);

/// Raises the soft limit on open files, which is usually 1,024.
void allow_many_descriptors();

}  // namespace sandboxctl
