#include "egress/dns_message.h"

#include <algorithm>

#include "base/text.h"

namespace sandboxctl::server {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t dns_header_size = 12, max_label = 63, max_name = 253;
constexpr auto type_a_class_in = "\0\1\0\1"sv;

}  // namespace

std::optional<DnsQuery> parse_dns_query(std::string_view packet) {
  constexpr unsigned reply_and_opcode_bits = 0xF8;
  if (packet.size() <= dns_header_size ||
      (static_cast<unsigned char>(packet[2]) & reply_and_opcode_bits) != 0 || packet.substr(4, 2) != "\0\1"sv)
    return std::nullopt;
  DnsQuery query;
  bool is_host = true;
  auto at = dns_header_size;
  for (std::size_t size = 0; (size = static_cast<unsigned char>(packet[at++])) != 0; at += size) {
    if (size > max_label || at + size >= packet.size()) return std::nullopt;
    const auto label = lower_case(packet.substr(at, size));
    is_host =
        is_host && label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
    query.name += (query.name.empty() ? "" : ".") + label;
  }
  if (packet.size() < at + type_a_class_in.size() || query.name.size() > max_name) return std::nullopt;
  if (!is_host) query.name.clear();
  query.wants_ipv4_address = packet.substr(at).starts_with(type_a_class_in);
  query.bytes = packet.substr(0, at + type_a_class_in.size());
  return query;
}

std::string dns_reply(const DnsQuery& query, DnsStatus status, std::optional<std::uint32_t> address) {
  constexpr char is_authoritative_reply = '\x84', offers_recursion = '\x80';
  auto reply = query.bytes;
  reply[2] = static_cast<char>(is_authoritative_reply | (reply[2] & 1));
  reply[3] = static_cast<char>(offers_recursion | static_cast<char>(status));
  std::fill(&reply[6], &reply[dns_header_size], '\0');
  if (!address) return reply;
  reply[7] = 1;
  // The record points to the question's name, lives for no time, and has four bytes.
  reply.append("\xC0\x0C").append(type_a_class_in).append("\0\0\0\0\0\4"sv);
  for (int shift = 24; shift >= 0; shift -= 8) reply += static_cast<char>(*address >> shift);
  return reply;
}

}  // namespace sandboxctl::server
