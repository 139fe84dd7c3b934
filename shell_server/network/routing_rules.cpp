#include "network/routing_rules.h"

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>

#include "base/error.h"
#include "network/netlink.h"

namespace sandboxctl::server {
namespace {

// The rule for local addresses comes before both, and that for the main table after.
constexpr std::uint32_t allowing_priority = 100, prohibiting_priority = 200;

// Its rule is added last. No host has this address.
constexpr std::array<std::uint8_t, 4> marker{255, 255, 255, 254};

class RuleList {
 public:
  explicit RuleList(std::uint8_t family) : processes_(family) {}

  void allow(const wire::Destination& destination) {
    if (!is_of_family(destination.range)) return;
    if (destination.port == 0) return begin(FR_ACT_TO_TBL, &destination.range);
    for (const auto protocol : {IPPROTO_TCP, IPPROTO_UDP}) {
      begin(FR_ACT_TO_TBL, &destination.range);
      match(protocol);
      match_port(FRA_DPORT_RANGE, destination.port);
    }
  }

  void allow_replies_from(std::uint16_t port) {
    begin(FR_ACT_TO_TBL, nullptr);
    match(IPPROTO_TCP);
    match_port(FRA_SPORT_RANGE, port);
  }

  // ARP looks up the route back to whoever asks, so a rule for all of IPv4 would hide us from the gateway.
  void prohibit(const IpRange& range) {
    if (!is_of_family(range)) return;
    if (processes_ == AF_INET6) return begin(FR_ACT_PROHIBIT, &range);
    for (const auto protocol : {IPPROTO_UDP, IPPROTO_TCP}) {
      begin(FR_ACT_PROHIBIT, &range);
      match(protocol);
    }
  }

  [[nodiscard]] int send(int socket) const { return requests_.send(socket); }

 private:
  [[nodiscard]] bool is_of_family(const IpRange& range) const {
    return range.is_ipv4() == (processes_ == AF_INET);
  }

  void begin(std::uint8_t action, const IpRange* destination) {
    fib_rule_hdr rule{};
    rule.family = processes_;
    rule.action = action;
    if (action == FR_ACT_TO_TBL) rule.table = RT_TABLE_MAIN;
    if (destination != nullptr) rule.dst_len = static_cast<std::uint8_t>(destination->prefix_length());
    requests_.begin(RTM_NEWRULE, NLM_F_CREATE, rule);
    requests_.put(FRA_PRIORITY, action == FR_ACT_TO_TBL ? allowing_priority : prohibiting_priority);
    if (destination != nullptr && rule.dst_len != 0)
      requests_.put_bytes(FRA_DST, std::as_bytes(destination->first()));
  }

  void match(int protocol) { requests_.put(FRA_IP_PROTO, static_cast<std::uint8_t>(protocol)); }

  // The kernel refuses the highest port in a range, so only the packet filter limits that one.
  void match_port(unsigned side, std::uint16_t port) {
    if (port != UINT16_MAX) requests_.put(side, fib_rule_port_range{port, port});
  }

  std::uint8_t processes_;
  NetlinkRequests requests_;
};

int add_rules_of(std::uint8_t family, const wire::NetworkRules& rules, int socket) {
  RuleList list{family};
  for (const auto& destination : rules.allowed) list.allow(destination);
  for (const auto port : rules.published) list.allow_replies_from(port);
  for (const auto& range : rules.denied) list.prohibit(range);
  for (const auto& range : wire::private_ranges()) list.prohibit(range);
  return list.send(socket);
}

}  // namespace

void add_routing_rules(const wire::NetworkRules& rules) {
  const auto socket = open_netlink(NETLINK_ROUTE, SOCK_CLOEXEC);
  // A kernel may lack IPv6, or rules for it. The packet filter holds all the same.
  auto error = add_rules_of(AF_INET6, rules, socket.get());
  if (error == 0 || error == EAFNOSUPPORT) error = add_rules_of(AF_INET, rules, socket.get());
  if (error != 0) fail_errno("add routing rules", error);
}

bool has_routing_rules() {
  rtmsg route{};
  route.rtm_family = AF_INET;
  route.rtm_dst_len = 32;
  NetlinkRequests question;
  question.begin(RTM_GETROUTE, 0, route);
  question.put(RTA_DST, marker);
  question.put(RTA_IP_PROTO, std::uint8_t{IPPROTO_TCP});
  return question.send(open_netlink(NETLINK_ROUTE, SOCK_CLOEXEC).get()) == EACCES;
}

}  // namespace sandboxctl::server
