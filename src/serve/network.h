#pragma once

#include "serve/call.h"
#include "serve/records.h"

// These functions turn E2B's network rules into a network and a policy.
namespace sandboxctl::serve {

/// Reads `allowOut` and `denyOut`, and refuses the members that cannot be honoured. `request` has the member
/// `allow_internet_access`, and may be `network` itself.
NetworkRules read_network_rules(Fields& request, Fields& network);

/// Says whether a new sandbox gets a gateway. Throws permission_denied for rules that the spec does not
/// cover.
bool needs_gateway(const Spec& spec, const NetworkRules& rules);
/// Gives the spec the network that the record needs. apply_rules() completes that once it runs.
void restrict_network(Spec& spec, const SandboxRecord& record);

/// Throws unless a running sandbox's rules can become `rules`.
void require_changeable(const Spec& spec, const SandboxRecord& record, const NetworkRules& rules);
/// This blocks.
void apply_rules(const Settings& settings, const SandboxRecord& record);

Json network_json(const SandboxRecord& record);

}  // namespace sandboxctl::serve
