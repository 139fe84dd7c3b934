#pragma once

#include "net/messages.h"

namespace sandboxctl::gateway {

bool is_the_clients_fault(const Error& error);

/// Gives the whole HTTP reply that tells the agent why a request is refused, in a form that its client
/// prints. The error's hint is left out.
std::string refusal(const Error& error, const net::Head& request, bool keeps_alive);

}  // namespace sandboxctl::gateway
