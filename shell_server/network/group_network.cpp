#include "network/group_network.h"

#include <net/if.h>
#include <sys/socket.h>

// These come second, since they define what the C library's headers have not.
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "base/deadline.h"
#include "base/error.h"
#include "network/netlink.h"
#include "wire/group.h"

namespace sandboxctl::server {
namespace {

std::string bridge_port_of(unsigned network, unsigned member) {
  return "member" + std::to_string(network) + "-" + std::to_string(member);
}

void submit_or_fail(const NetlinkRequests& requests, const std::string& what) {
  if (const auto error = requests.send(open_netlink(NETLINK_ROUTE, SOCK_CLOEXEC).get()); error != 0)
    fail_errno(what, error);
}

// Gives the index of the new interface. `describe` puts the attributes that only this kind has.
unsigned add_interface(const std::string& name, const std::string& kind,
                       const std::function<void(NetlinkRequests&)>& describe) {
  NetlinkRequests requests;
  requests.begin(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, ifinfomsg{});
  requests.put_text(IFLA_IFNAME, name);
  requests.nest(IFLA_LINKINFO, [&] {
    requests.put_text(IFLA_INFO_KIND, kind);
    requests.nest(IFLA_INFO_DATA, [&] { describe(requests); });
  });
  submit_or_fail(requests, "make a " + kind + " interface");
  return ::if_nametoindex(name.c_str());
}

void bring_up(NetlinkRequests& requests, const std::string& interface) {
  ifinfomsg link{};
  link.ifi_flags = link.ifi_change = IFF_UP;
  requests.begin(RTM_SETLINK, 0, link);
  requests.put_text(IFLA_IFNAME, interface);
}

void take_address(unsigned interface, unsigned network, unsigned member) {
  NetlinkRequests requests;
  requests.begin(RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL,
                 ifaddrmsg{AF_INET, wire::group_prefix_length, 0, RT_SCOPE_UNIVERSE, interface});
  requests.put(IFA_LOCAL, wire::group_address(network, member));
  bring_up(requests, wire::group_interface(network));
  submit_or_fail(requests, "give the interface its address");
}

}  // namespace

void join_group(unsigned network, unsigned member, pid_t in_last_member) {
  const auto interface =
      add_interface(wire::group_interface(network), "veth", [&](NetlinkRequests& requests) {
        requests.nest(VETH_INFO_PEER, [&] {
          requests.put_header(ifinfomsg{});
          requests.put_text(IFLA_IFNAME, bridge_port_of(network, member));
          requests.put(IFLA_NET_NS_PID, in_last_member);
        });
      });
  take_address(interface, network, member);
}

void bridge_group(unsigned network, const std::vector<unsigned>& members) {
  const auto bridge = add_interface(wire::group_interface(network), "bridge", [](NetlinkRequests&) {});
  const Deadline deadline{std::chrono::seconds{50}};
  NetlinkRequests requests;
  for (const auto other : std::span{members}.first(members.size() - 1)) {
    const auto port = bridge_port_of(network, other);
    poll_until(deadline, [&] { return ::if_nametoindex(port.c_str()) != 0; });
    bring_up(requests, port);
    requests.put(IFLA_MASTER, bridge);
  }
  submit_or_fail(requests, "attach the members to the bridge");
  take_address(bridge, network, members.back());
}

}  // namespace sandboxctl::server
