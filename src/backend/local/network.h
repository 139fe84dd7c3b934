#pragma once

#include "backend/container.h"

namespace sandboxctl::backend::local {

/// Gives the sandbox's resolv.conf from the text of the host's.
std::string resolv_conf_for(std::string_view of_host);

std::string hosts_file_for(const std::string& hostname, bool has_network);

/// Gives each port a local one, and throws name_in_use for one that is taken.
std::vector<Port> with_local_ports(std::vector<Port> ports);

/// Gives the command that connects a network namespace to the host's.
std::vector<std::string> pasta_command();

/// Gives the encoded rules of the `public` network for a resolved spec.
std::string public_network_rules(const Spec& spec, std::string_view resolv_conf);

}  // namespace sandboxctl::backend::local
