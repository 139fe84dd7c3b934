#pragma once

#include "gateway/io/messages.h"

namespace sandboxctl::gateway {

bool is_the_clients_fault(const Error& error);

/// The whole reply that tells the agent why, in a form that its client prints. The hint is left out.
std::string refusal(const Error& error, const Head& request, bool keeps_alive);

}  // namespace sandboxctl::gateway
