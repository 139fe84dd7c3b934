#pragma once

#include "wire/network_rules.h"

namespace sandboxctl::server {

/// Makes a connection to a denied address fail at once, with EACCES. A socket that is bound to an interface
/// gets around routing rules, which is why there is a packet filter too.
void add_routing_rules(const wire::NetworkRules& rules);

/// Tells whether add_routing_rules() has finished in this network namespace. It needs no capability.
bool has_routing_rules();

}  // namespace sandboxctl::server
