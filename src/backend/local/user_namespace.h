#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// An ordinary user's containers are in a user namespace. The user's own ids keep their numbers there, so what
// the agent writes is the user's. All other ids, root's too, are the user's subordinate ids.
namespace sandboxctl::backend::local {

bool is_rootless();
/// Only root outside any user namespace can mount an overlay whose folders can be renamed.
bool is_root_of_host();

/// Gives the arguments for newuidmap or newgidmap, from the text of /etc/subuid or /etc/subgid. They are
/// empty if no line is for one of `owners`, which are the user's name and number.
std::vector<std::string> map_ids(std::uint32_t own_id, const std::vector<std::string>& owners,
                                 std::string_view subordinate_ids);

/// Gives a text that changes with the mapping, on which the owners of the store's files depend.
const std::string& describe_id_mapping();

/// Gives the namespace, which is made once for each process so that its containers can be linked. Throws
/// engine_permission_denied, with the cause and the cure.
int own_user_namespace();

/// Throws engine_permission_denied unless this process can make containers.
void require_privileges();

}  // namespace sandboxctl::backend::local
