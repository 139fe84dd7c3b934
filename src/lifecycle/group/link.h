#pragma once

#include "lifecycle/context.h"
#include "lifecycle/group/group_file.h"

namespace sandboxctl::lifecycle {

/// Puts the services' running containers on their networks, and gives what each one's server is to be told.
std::vector<wire::GroupSettings> link_services(const Manager::Context& context,
                                               const std::vector<GroupService>& services,
                                               const std::vector<std::string>& container_ids,
                                               const std::stop_token& stop);

/// Keeps a guest's clients from asking the gateway for these names, or for a service's address.
void bypass_proxy_for(wire::GuestPolicy& guest_policy, const std::vector<std::string>& names);

}  // namespace sandboxctl::lifecycle
