#pragma once

#include "wire/network_rules.h"

namespace sandboxctl::server {

/// Has nftables drop each packet that leaves this network namespace for a denied address.
void add_packet_filter(const wire::NetworkRules& rules);

}  // namespace sandboxctl::server
