#pragma once

#include "lifecycle/gateway/plan.h"
#include "lifecycle/pending_sandbox.h"

namespace sandboxctl::lifecycle {

/// Starts the gateway of a sandbox whose server answers, and points the sandbox's programs at it. `plan`
/// comes from plan_for(), and must have a seed.
void apply_policy(PendingSandbox& pending, GatewayPlan plan);

/// Makes `client` check the gateway before each call, and restart it if it has died.
void keep_gateway_alive(const std::shared_ptr<const Manager::Context>& context,
                        const backend::Container& container, client::Client& client);

/// A gateway ends a moment after its container has gone.
void await_end_of_gateway(const state::SandboxFolder& folder);

/// Gives the log of the sandbox's gateway, if it has one, and then that of its container.
std::string logs_of(const Manager::Context& context, const backend::Container& container);

/// Replaces the placeholders of the plan `from` in `text` with those of `seed`.
std::string with_placeholders(std::string text, const GatewayPlan& from, const std::string& seed);

/// Gives what a container with `spec` is told of the sandbox's gateway, which must have started. Only the
/// agent is confined.
wire::GuestPolicy guest_policy_of(const state::SandboxFolder& sandbox, const Spec& spec, bool is_for_agent);

}  // namespace sandboxctl::lifecycle
