#pragma once

#include <string>

#include "system/accounts.h"
#include "wire/config.h"

// What differs between the containers of one prepared image, so that prepare.sh cannot do it. A failure is
// only logged.
namespace sandboxctl::server {

/// With no network the engine leaves /etc/hosts empty, and `localhost` would not resolve.
void name_loopback();

/// Makes a folder for the agent, unless something has that path already.
void provide_folder(const std::string& path, const Account& agent);

/// Puts the working folder in the place of wire::starting_folder, and moves to the root.
void leave_starting_folder(std::vector<std::string>& workdirs);

/// Ends every other process, and becomes a new server with this configuration.
[[noreturn]] void make_way_for(const wire::Config& config);

}  // namespace sandboxctl::server
