#include "network/launcher.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "network/packet_filter.h"
#include "network/routing_rules.h"
#include "run/spawn.h"

namespace sandboxctl::server {

void enforce_network_rules(wire::NetworkRules rules) try {
  for (const auto& own : interface_addresses()) rules.deny(own.subnet);
  add_packet_filter(rules);
  add_routing_rules(rules);
  if (!has_routing_rules()) fail(ErrorCode::unsupported, "the kernel ignores routing rules");
} catch (const Error& error) {
  fail(ErrorCode::unsupported, std::string{wire::network_rules_failure} + ": " + error.what(),
       "use --network open to let the sandbox reach private addresses, or --network none");
}

void restrict_network(std::string_view encoded_rules) {
  auto rules = wire::decode_network_rules(encoded_rules);
  for (const auto& server : wire::name_servers_in(read_whole_file("/etc/resolv.conf").value_or("")))
    rules.allowed.push_back(server);
  enforce_network_rules(std::move(rules));
}

void execute_without_net_admin(const std::vector<std::string>& argv) {
  check(::prctl(PR_CAPBSET_DROP, CAP_NET_ADMIN, 0, 0, 0), "drop NET_ADMIN from the bounding set");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check(::syscall(SYS_capget, &header, sets.data()), "read the capabilities");
  auto& [effective, permitted, inheritable] = sets[CAP_TO_INDEX(CAP_NET_ADMIN)];
  for (auto* set : {&effective, &permitted, &inheritable}) *set &= ~(1U << unsigned{CAP_NET_ADMIN});
  check(::syscall(SYS_capset, &header, sets.data()), "drop NET_ADMIN");
  execute(argv.front(), argv);
}

}  // namespace sandboxctl::server
