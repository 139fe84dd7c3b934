#include "wire/network_rules.h"

#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "wire/json.h"

namespace sandboxctl::wire {
namespace {

IpRange read_range(std::string_view text) {
  const auto range = parse_range(text);
  if (!range) fail(ErrorCode::invalid_argument, in_quotes(text) + " is no range of addresses");
  return *range;
}

std::uint16_t read_port(Fields& fields) {
  return static_cast<std::uint16_t>(fields.integer("port", 0, UINT16_MAX));
}

}  // namespace

void NetworkRules::deny(const IpRange& range) {
  const auto holds_it = [&](const IpRange& other) { return other.holds(range); };
  if (std::ranges::none_of(private_ranges(), holds_it) && std::ranges::none_of(denied, holds_it))
    denied.push_back(range);
}

// 198.18.0.0/15 is left out, because VPN clients give its addresses to public names.
const std::vector<IpRange>& private_ranges() {
  static const auto ranges = [] {
    std::vector<IpRange> all;
    // The single address is Azure's own service.
    for (const auto* text : {"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "169.254.0.0/16",
                             "172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3",
                             "64:ff9b:1::/48", "fc00::/7", "fe80::/9", "ff00::/8"})
      all.push_back(read_range(text));
    return all;
  }();
  return ranges;
}

std::vector<Destination> name_servers_in(std::string_view resolv_conf) {
  constexpr std::size_t max_used = 3;
  std::vector<Destination> servers;
  for (const auto line : split(resolv_conf, '\n')) {
    std::string keyword, value;
    std::istringstream{std::string{line}} >> keyword >> value;
    const auto address = parse_address(value.substr(0, value.find('%')));
    if (keyword == "nameserver" && address && servers.size() < max_used)
      servers.push_back({IpRange{*address}, 53});
  }
  return servers;
}

std::string encode(const NetworkRules& rules) {
  Json json = Json::object();
  for (const auto& [range, port] : rules.allowed)
    json["allowed"].push_back({{"range", range.text()}, {"port", port}});
  for (const auto port : rules.published) json["published"].push_back({{"port", port}});
  for (const auto& range : rules.denied) json["denied"].push_back(range.text());
  return dump(json);
}

NetworkRules decode_network_rules(std::string_view text) {
  const auto json = parse_json(text, ErrorCode::invalid_argument);
  Fields fields{json, ErrorCode::invalid_argument};
  NetworkRules rules;
  for (auto& one : fields.objects("allowed"))
    rules.allowed.push_back({read_range(one.text("range")), read_port(one)});
  for (auto& one : fields.objects("published")) rules.published.push_back(read_port(one));
  for (const auto& one : fields.texts("denied")) rules.denied.push_back(read_range(one));
  return rules;
}

}  // namespace sandboxctl::wire
