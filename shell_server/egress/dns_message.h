#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// These functions read and write the few messages of RFC 1035 that a stub resolver needs.
namespace sandboxctl::server {

struct DnsQuery {
  /// The name is in lower case, with no final dot. It is empty if it could not be a host's.
  std::string name{};
  bool wants_ipv4_address = false;
  /// These are the header and the question, which the reply repeats.
  std::string bytes{};
};

/// Gives nothing unless the packet is a query with one question.
std::optional<DnsQuery> parse_dns_query(std::string_view packet);

enum class DnsStatus : char { success = 0, server_failure = 2, no_such_name = 3 };

/// `address` is in the host's byte order. No client is to cache the reply, since the rules can change.
std::string dns_reply(const DnsQuery& query, DnsStatus status, std::optional<std::uint32_t> address = {});

}  // namespace sandboxctl::server
