#include "network/group_network.h"

#include <net/if.h>
#include <sys/socket.h>

// These come second, since they define what the C library's headers have not.
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include "base/error.h"
#include "base/text.h"
#include "network/netlink.h"
#include "wire/group_network.h"

namespace sandboxctl::server {
namespace {

std::uint8_t parse_member(std::string_view text) {
  if (const auto member = parse_integer<std::uint8_t>(text)) return *member;
  fail(ErrorCode::invalid_argument, in_quotes(text) + " is no index in a group");
}

std::string bridge_port_of(unsigned member) { return "member" + std::to_string(member); }

void submit_or_fail(const NetlinkRequests& requests, const std::string& what) {
  if (const auto error = requests.send(open_netlink(NETLINK_ROUTE, SOCK_CLOEXEC).get()); error != 0)
    fail_errno(what, error);
}

// Gives the index of the new interface. `describe` puts the attributes that only this kind has.
unsigned add_interface(const std::string& kind, const std::function<void(NetlinkRequests&)>& describe) {
  NetlinkRequests requests;
  requests.begin(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, ifinfomsg{});
  requests.put_text(IFLA_IFNAME, wire::group_interface);
  requests.nest(IFLA_LINKINFO, [&] {
    requests.put_text(IFLA_INFO_KIND, kind);
    requests.nest(IFLA_INFO_DATA, [&] { describe(requests); });
  });
  submit_or_fail(requests, "make a " + kind + " interface");
  return ::if_nametoindex(wire::group_interface);
}

void bring_up(NetlinkRequests& requests, const std::string& interface) {
  ifinfomsg link{};
  link.ifi_flags = link.ifi_change = IFF_UP;
  requests.begin(RTM_SETLINK, 0, link);
  requests.put_text(IFLA_IFNAME, interface);
}

void take_address(unsigned interface, std::uint8_t member) {
  NetlinkRequests requests;
  requests.begin(RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL,
                 ifaddrmsg{AF_INET, wire::group_prefix_length, 0, RT_SCOPE_UNIVERSE, interface});
  requests.put(IFA_LOCAL, wire::group_address(member));
  bring_up(requests, wire::group_interface);
  submit_or_fail(requests, "give the interface its address");
}

}  // namespace

void join_group(std::string_view member, pid_t in_last_member) {
  const auto index = parse_member(member);
  const auto interface = add_interface("veth", [&](NetlinkRequests& requests) {
    requests.nest(VETH_INFO_PEER, [&] {
      requests.put_header(ifinfomsg{});
      requests.put_text(IFLA_IFNAME, bridge_port_of(index));
      requests.put(IFLA_NET_NS_PID, in_last_member);
    });
  });
  take_address(interface, index);
}

void bridge_group(std::string_view member) {
  const auto index = parse_member(member);
  const auto bridge = add_interface("bridge", [](NetlinkRequests&) {});
  NetlinkRequests requests;
  for (unsigned other = 0; other < index; ++other) {
    bring_up(requests, bridge_port_of(other));
    requests.put(IFLA_MASTER, bridge);
  }
  submit_or_fail(requests, "attach the members to the bridge");
  take_address(bridge, index);
}

}  // namespace sandboxctl::server
