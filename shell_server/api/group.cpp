// These routes make the container a service of a group.
#include "wire/group.h"

#include <fcntl.h>

#include "api/routes.h"
#include "base/ip_address.h"
#include "base/text.h"
#include "system/housekeeping.h"
#include "system/run_states.h"

namespace sandboxctl::server {
namespace {

constexpr std::string_view group_line_mark = " # a service";

// A service that listens on its host name must be on the link, so that name moves there. The engine may have
// mounted the file, so it cannot be replaced.
void write_hosts(const wire::GroupSettings& settings) {
  const auto host = own_host_name();
  const auto before = read_whole_file("/etc/hosts").value_or("");
  std::string text;
  for (auto line : split(trim(before), '\n')) {
    if (line.ends_with(group_line_mark)) continue;
    if (!settings.address.empty() && (line.ends_with(" " + host) || line.ends_with("\t" + host)))
      line.remove_suffix(host.size() + 1);
    text.append(line).append("\n");
  }
  auto lines = settings.hosts;
  if (!settings.address.empty()) lines.push_back(settings.address + " " + host);
  for (const auto& line : lines) text.append(line).append(group_line_mark).append("\n");
  write_all(open_file("/etc/hosts", O_WRONLY | O_CREAT | O_TRUNC, 0644).get(), text, "/etc/hosts");
}

// A runtime with a network stack of its own does not see a link that is added later.
void require_link(const std::string& address) {
  const auto own = parse_address(address);
  const auto range = parse_range(wire::group_range);
  if (!own || !range || !range->holds(*own) ||
      std::ranges::count(interface_addresses(), *own, &InterfaceAddress::address) > 0)
    return;
  fail(ErrorCode::unsupported, "the runtime does not show a service its link to the others",
       "leave out --runtime");
}

// The address is in hexadecimal words of the host's byte order, so both loopbacks end in these digits.
bool is_open_to_others(std::string_view socket) {
  auto fields = split(socket, ' ');
  std::erase(fields, "");
  if (fields.size() < 4 || fields[3] != "0A") return false;
  const auto parts = split(fields[1], ':');
  return !parts.front().ends_with("7F") && !parts.front().ends_with("01000000") &&
         parse_integer<std::uint16_t>(parts.back(), 16) != wire::tcp_port;
}

bool has_open_port() {
  const auto table =
      read_whole_file("/proc/net/tcp").value_or("") + read_whole_file("/proc/net/tcp6").value_or("");
  return std::ranges::any_of(split(table, '\n'), is_open_to_others);
}

}  // namespace

std::vector<Endpoint> group_routes(Services& services) {
  const auto join_in = [&services](Request& request, Exchange& exchange) {
    const auto settings = wire::decode_group_settings(request.body);
    require_link(settings.address);
    write_hosts(settings);
    services.group.take_role(settings.role);
    exchange.reply();
    return nullptr;
  };
  const auto tell_activity = [](Request&, Exchange& exchange) {
    exchange.reply(wire::encode(wire::Activity{has_open_port(), has_busy_thread()}));
    return nullptr;
  };
  return {{"PUT", "/v1/group", join_in}, {"GET", "/v1/activity", tell_activity}};
}

}  // namespace sandboxctl::server
