#include "network/packet_filter.h"

#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>

// These come second, since they define what the C library's headers have not.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>

#include "base/error.h"
#include "network/netlink.h"

namespace sandboxctl::server {
namespace {

constexpr auto table_name = "sandboxctl", chain_name = "output";
constexpr std::uint32_t loopback_index = 1;
constexpr unsigned source_port_offset = 0, destination_port_offset = 2, tcp_flags_offset = 13;

// One transaction that makes a chain on the output hook. Each rule is a list of expressions, which load a
// value into a register and compare it.
class OutputChain {
 public:
  OutputChain() {
    mark_batch(NFNL_MSG_BATCH_BEGIN);
    begin(NFT_MSG_NEWTABLE);
    requests_.put_text(NFTA_TABLE_NAME, table_name);
    begin(NFT_MSG_NEWCHAIN);
    requests_.put_text(NFTA_CHAIN_TABLE, table_name);
    requests_.put_text(NFTA_CHAIN_NAME, chain_name);
    requests_.put_text(NFTA_CHAIN_TYPE, "filter");
    requests_.nest(NFTA_CHAIN_HOOK, [&] {
      put_number(NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT);
      put_number(NFTA_HOOK_PRIORITY, 0);
    });
  }

  void add_rule(unsigned verdict, const std::function<void()>& conditions) {
    begin(NFT_MSG_NEWRULE, NLM_F_APPEND);
    requests_.put_text(NFTA_RULE_TABLE, table_name);
    requests_.put_text(NFTA_RULE_CHAIN, chain_name);
    requests_.nest(NFTA_RULE_EXPRESSIONS, [&] {
      conditions();
      expression("immediate", [&] {
        put_number(NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
        requests_.nest(NFTA_IMMEDIATE_DATA, [&] {
          requests_.nest(NFTA_DATA_VERDICT, [&] { put_number(NFTA_VERDICT_CODE, verdict); });
        });
      });
    });
  }

  void if_on_loopback() {
    load_property(NFT_META_OIF);
    compare(NFT_CMP_EQ, loopback_index);
  }

  void if_protocol(std::uint8_t protocol) {
    load_property(NFT_META_L4PROTO);
    compare(NFT_CMP_EQ, protocol);
  }

  void if_sent_to(const IpRange& range) {
    load_property(NFT_META_NFPROTO);
    compare(NFT_CMP_EQ, static_cast<std::uint8_t>(range.is_ipv4() ? NFPROTO_IPV4 : NFPROTO_IPV6));
    load(NFT_PAYLOAD_NETWORK_HEADER, range.is_ipv4() ? offsetof(ip, ip_dst) : offsetof(ip6_hdr, ip6_dst),
         range.first().size());
    compare_bytes(NFT_CMP_GTE, std::as_bytes(range.first()));
    const auto last = range.last();
    compare_bytes(NFT_CMP_LTE, std::as_bytes(std::span{last}));
  }

  template <typename Value>
  void if_transport_field(unsigned offset, unsigned relation, Value value) {
    load(NFT_PAYLOAD_TRANSPORT_HEADER, offset, sizeof value);
    compare(relation, value);
  }

  void if_opens_no_connection() {
    load(NFT_PAYLOAD_TRANSPORT_HEADER, tcp_flags_offset, 1);
    expression("bitwise", [&] {
      put_number(NFTA_BITWISE_SREG, NFT_REG_1);
      put_number(NFTA_BITWISE_DREG, NFT_REG_1);
      put_number(NFTA_BITWISE_LEN, 1);
      requests_.nest(NFTA_BITWISE_MASK,
                     [&] { requests_.put(NFTA_DATA_VALUE, std::uint8_t{TH_SYN | TH_ACK}); });
      requests_.nest(NFTA_BITWISE_XOR, [&] { requests_.put(NFTA_DATA_VALUE, std::uint8_t{0}); });
    });
    compare(NFT_CMP_NEQ, std::uint8_t{TH_SYN});
  }

  // The socket stays open, even over an exec, because closing it waits some 10 ms for the kernel to tidy up.
  // It is of no use to a process that lacks NET_ADMIN.
  void commit() {
    mark_batch(NFNL_MSG_BATCH_END);
    if (const auto error = requests_.send(open_netlink(NETLINK_NETFILTER, 0).release()); error != 0)
      fail_errno("add nftables rules", error);
  }

 private:
  void mark_batch(unsigned type) {
    requests_.begin(type, 0, nfgenmsg{AF_UNSPEC, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)});
  }

  void begin(unsigned type, unsigned flags = 0) {
    requests_.begin((unsigned{NFNL_SUBSYS_NFTABLES} << 8U) | type, NLM_F_CREATE | flags,
                    nfgenmsg{NFPROTO_INET, NFNETLINK_V0, 0});
  }

  void put_number(unsigned type, std::size_t value) {
    requests_.put(type, htonl(static_cast<std::uint32_t>(value)));
  }

  void expression(const std::string& name, const std::function<void()>& fill) {
    requests_.nest(NFTA_LIST_ELEM, [&] {
      requests_.put_text(NFTA_EXPR_NAME, name);
      requests_.nest(NFTA_EXPR_DATA, fill);
    });
  }

  void load_property(unsigned key) {
    expression("meta", [&] {
      put_number(NFTA_META_KEY, key);
      put_number(NFTA_META_DREG, NFT_REG_1);
    });
  }

  void load(unsigned header, std::size_t offset, std::size_t length) {
    expression("payload", [&] {
      put_number(NFTA_PAYLOAD_DREG, NFT_REG_1);
      put_number(NFTA_PAYLOAD_BASE, header);
      put_number(NFTA_PAYLOAD_OFFSET, offset);
      put_number(NFTA_PAYLOAD_LEN, length);
    });
  }

  template <typename Value>
  void compare(unsigned relation, Value value) {
    compare_bytes(relation, std::as_bytes(std::span{&value, 1}));
  }

  void compare_bytes(unsigned relation, std::span<const std::byte> value) {
    expression("cmp", [&] {
      put_number(NFTA_CMP_SREG, NFT_REG_1);
      put_number(NFTA_CMP_OP, relation);
      requests_.nest(NFTA_CMP_DATA, [&] { requests_.put_bytes(NFTA_DATA_VALUE, value); });
    });
  }

  NetlinkRequests requests_;
};

void allow(OutputChain& chain, const wire::Destination& destination) {
  if (destination.port == 0) return chain.add_rule(NF_ACCEPT, [&] { chain.if_sent_to(destination.range); });
  for (const auto protocol : {IPPROTO_TCP, IPPROTO_UDP}) {
    chain.add_rule(NF_ACCEPT, [&] {
      chain.if_sent_to(destination.range);
      chain.if_protocol(static_cast<std::uint8_t>(protocol));
      chain.if_transport_field(destination_port_offset, NFT_CMP_EQ, htons(destination.port));
    });
  }
}

}  // namespace

void add_packet_filter(const wire::NetworkRules& rules) {
  OutputChain chain;
  chain.add_rule(NF_ACCEPT, [&] { chain.if_on_loopback(); });
  // IPv6 finds its router with these. Without NET_RAW, a program can send only an echo request.
  chain.add_rule(NF_ACCEPT, [&] {
    chain.if_protocol(IPPROTO_ICMPV6);
    chain.if_transport_field(0, NFT_CMP_NEQ, std::uint8_t{ICMP6_ECHO_REQUEST});
  });
  for (const auto& destination : rules.allowed) allow(chain, destination);
  for (const auto port : rules.published) {
    chain.add_rule(NF_ACCEPT, [&] {
      chain.if_protocol(IPPROTO_TCP);
      chain.if_transport_field(source_port_offset, NFT_CMP_EQ, htons(port));
      chain.if_opens_no_connection();
    });
  }
  for (const auto* ranges : {&wire::private_ranges(), &rules.denied}) {
    for (const auto& range : *ranges) chain.add_rule(NF_DROP, [&] { chain.if_sent_to(range); });
  }
  chain.commit();
}

}  // namespace sandboxctl::server
