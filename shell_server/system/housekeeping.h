#pragma once

#include <string>

#include "system/accounts.h"
#include "wire/config.h"

// prepare.sh cannot do these steps: they differ between the containers of one prepared image, or need a
// program that the image may lack. A failure is only logged.
namespace sandboxctl::server {

std::string own_host_name();

/// Adds `localhost` to /etc/hosts, which the engine leaves empty when there is no network.
void name_loopback();

/// Where the image has no /etc/passwd, Podman makes one that only root can read. This opens it to everyone.
void open_passwd_of_podman();

/// Makes a folder for the agent, unless something has that path already.
void provide_folder(const std::string& path, const Account& agent);

/// Replaces wire::starting_folder in `workdirs` with the current folder, and then changes to the root.
void leave_starting_folder(std::vector<std::string>& workdirs);

/// Ends every other process, and becomes a new server with this configuration.
[[noreturn]] void restart_with(const wire::Config& config);

}  // namespace sandboxctl::server
