#include "base/ip_address.h"
#include "base/text.h"
#include "document/source_file.h"
#include "project/compose_service.h"
#include "project/limits.h"
#include "wire/requests.h"

namespace sandboxctl::project {
namespace {

struct PortRange {
  unsigned first = 0, last = 0;
};

PortRange parse_ports(std::string_view text) {
  const auto ends = split(text, '-');
  const auto first = parse_integer<std::uint16_t>(ends.front()),
             last = parse_integer<std::uint16_t>(ends.back());
  if (first && last && *first <= *last && ends.size() <= 2) return {*first, *last};
  fail(ErrorCode::invalid_argument, in_quotes(text) + " is not a port", "write 8000, or 8000-8010");
}

std::string parse_host_name(const std::string& name) {
  constexpr auto letters = "abcdefghijklmnopqrstuvwxyz0123456789_.-";
  if (!name.empty() && name.size() <= 253 && lower_case(name).find_first_not_of(letters) == std::string::npos)
    return name;
  fail(ErrorCode::invalid_argument, in_quotes(name) + " is not a host's name",
       "use letters, digits, dots and hyphens");
}

// As under Compose, the services reach all of one another's ports, whichever they expose.
void check_exposed(const Node& node) { parse_ports(split(node.scalar(), '/').front()); }

}  // namespace

ServiceReader::Keys ServiceReader::network_keys() {
  const auto networks = [this](const Node& node) {
    if (!node.items.empty()) service_.networks.clear();
    each(Node::Kind::map, [this](const Node& one) { read_network(one); })(node);
  };
  const auto extra_host = [this](const Node& node) {
    auto address = node.scalar();
    std::erase_if(address, [](char letter) { return letter == '[' || letter == ']'; });
    if (project_.skips(node.key)) return;
    if (!parse_address(address))
      fail(ErrorCode::unsupported,
           address == "host-gateway" ? "it leads to the host" : in_quotes(address) + " is not an address",
           project_.way_out(node.key));
    service_.extra_hosts[parse_host_name(node.key)] = address;
  };
  const auto host_name = [this](const Node& node) {
    wire::validate_name(node.scalar(), "host name");
    service_.hostname = node.text;
  };
  if (const auto* all = tree_.find("networks"); all != nullptr && all->find("default") != nullptr) {
    service_.networks.clear();
    project_.attempt(*all, [&] { read_network(all->find("default")->derive(Node::Kind::null)); });
  }
  return {{"ports", each(Node::Kind::list, [this](const Node& node) { read_port(node); })},
          {"expose", each(Node::Kind::list, check_exposed)},
          {"networks", networks},
          {"network_mode", [this](const Node& node) { read_network_mode(node); }},
          {"links", each(Node::Kind::list, [this](const Node& node) { read_link(node.scalar()); })},
          {"extra_hosts", each(Node::Kind::map, extra_host)},
          {"hostname", host_name},
          {"container_name",
           [this](const Node& node) { service_.aliases.push_back(parse_host_name(node.scalar())); }}};
}

// Whatever address the file names, a port is published on 127.0.0.1.
void ServiceReader::read_port(const Node& node) {
  std::string guest, local, protocol = "tcp";
  if (node.kind == Node::Kind::scalar) {
    const auto halves = split(node.text, '/'), parts = split(halves.front(), ':');
    guest = parts.back();
    if (parts.size() > 1) local = parts[parts.size() - 2];
    if (halves.size() > 1) protocol = halves.back();
  } else {
    project_.read_keys(node,
                       {{"target", store(guest)}, {"published", store(local)}, {"protocol", store(protocol)}},
                       "app_protocol host_ip mode name");
  }
  const auto guests = parse_ports(guest), locals = parse_ports(local.empty() ? "0" : local);
  if (project_.skips(node.text)) return;
  if (protocol != "tcp") {
    if (project_.is_task || project_.flags.network == "none") return;
    fail(ErrorCode::unsupported, "only TCP ports can be published",
         project_.way_out(node.text.empty() ? "ports" : node.text));
  }
  if (guests.first == 0 || (locals.first != 0 && guests.first != guests.last &&
                            locals.last - locals.first != guests.last - guests.first))
    fail(ErrorCode::invalid_argument, "the ports on the two sides do not match",
         "write 8080:80, or two ranges of one length");
  auto& ports = service_.ports;
  if (ports.size() + guests.last - guests.first >= limits::ports)
    fail(ErrorCode::limit_exceeded, "a service has over " + std::to_string(limits::ports) + " ports",
         "publish fewer");
  for (unsigned step = 0; guests.first + step <= guests.last; ++step) {
    const Port port{static_cast<std::uint16_t>(guests.first + step),
                    static_cast<std::uint16_t>(locals.first == 0 ? 0 : locals.first + step)};
    if (std::ranges::none_of(
            ports, [&](Port other) { return other.guest == port.guest && other.local == port.local; }))
      ports.push_back(port);
  }
}

// Every service is on the network that the user names, so the file may ask for that one.
void ServiceReader::read_network(const Node& node) {
  NetworkAttachment attachment{node.key};
  const auto add_alias = [&](const Node& alias) {
    attachment.aliases.push_back(parse_host_name(alias.scalar()));
  };
  project_.read_keys(node, {{"aliases", each(Node::Kind::list, add_alias)}}, "priority");
  const auto* all = tree_.find("networks");
  if (node.key != "default" || (all != nullptr && all->find("default") != nullptr)) {
    const auto& settings = declared("networks", node.key);
    const auto name = settings.find("name") != nullptr ? settings.find("name")->text : node.key;
    const auto require_named = [&](const Node& key) {
      if (key.text != "false" && name != project_.flags.network)
        project_.refuse_key(key, "it reaches a network of the engine's", "--network " + name);
    };
    const auto check_driver = [&](const Node& key) {
      if (key.scalar() != "bridge") project_.refuse_key(key, "it can reach the host");
    };
    project_.read_keys(settings,
                       {{"external", require_named},
                        {"name", require_named},
                        {"driver", check_driver},
                        {"internal", store(attachment.is_internal, document::parse_switch)}},
                       "attachable labels");
  }
  service_.networks.push_back(std::move(attachment));
}

void ServiceReader::read_network_mode(const Node& node) {
  const auto& mode = node.scalar();
  if (mode.starts_with("service:")) {
    service_.network_of = mode.substr(mode.find(':') + 1);
    service_.depends_on.push_back({service_.network_of});
  } else if (mode != "none" && mode != "bridge" && mode != "default") {
    return project_.refuse_key(node, in_quotes(mode) + " shares a network that is not the project's");
  }
  service_.is_offline = mode == "none";
  service_.networks.clear();
}

void ServiceReader::read_link(const std::string& text) {
  const auto parts = split(text, ':');
  service_.depends_on.push_back({std::string{parts.front()}});
  if (parts.size() > 1) service_.links[parse_host_name(std::string{parts.back()})] = parts.front();
}

}  // namespace sandboxctl::project
