#pragma once

#include <stop_token>

#include <sandboxctl/event.h>

#include "agent/agent_file.h"

namespace sandboxctl::agent {

/// Gives the program's path in the sandbox.
std::string program_path(const ProgramSource& source);

/// Gives the mount that brings the program in. That is the host's own copy if it can run in an image, and
/// otherwise its maker's package. `platform` is Spec::platform.
Mount mount_of_program(const ProgramSource& source, const std::string& platform, const EventHandler& emit,
                       const std::stop_token& stop);
/// Does the same, but takes the package if the source names one, so that the version is known.
Mount mount_of_pinned_program(const ProgramSource& source, const std::string& architecture,
                              const EventHandler& emit, const std::stop_token& stop);

/// Gives the dynamic loader that an image must have for the program of such a mount, or else nothing.
std::string loader_of(const ProgramSource& source, const Mount& mount);

}  // namespace sandboxctl::agent
