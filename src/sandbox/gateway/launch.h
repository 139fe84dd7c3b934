#pragma once

#include "sandbox/gateway/plan.h"
#include "sandbox/starting.h"

namespace sandboxctl::sandbox {

/// Starts the gateway of a sandbox whose server answers, and leads the sandbox's programs to it. `plan` is as
/// from plan_for(), with a seed.
void guard(Starting& starting, GatewayPlan plan);

/// Has `client` start the gateway again, before any call that finds it dead.
void keep_gateway_alive(const std::shared_ptr<const Manager::Host>& host, const engine::Container& container,
                        client::Client& client);

/// Puts the placeholders of one sandbox in the place of another's.
std::string with_placeholders(std::string text, const GatewayPlan& from, const std::string& seed);

}  // namespace sandboxctl::sandbox
