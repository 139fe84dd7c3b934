#pragma once

#include <set>

#include <sandboxctl/event.h>

#include "client/client.h"

namespace sandboxctl::lifecycle {

/// Gives every later command the variables that the agent's profile sets, as a bash with these options reads
/// it. It leaves those in `fixed`, and only adds to PATH. With no options it does nothing.
void adopt_user_env(client::Client& client, const std::string& options, const std::set<std::string>& fixed,
                    const EventHandler& emit, const std::stop_token& stop);

}  // namespace sandboxctl::lifecycle
