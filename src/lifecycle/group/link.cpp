#include "lifecycle/group/link.h"

#include "base/text.h"

namespace sandboxctl::lifecycle {
namespace {

backend::Links links_among(const std::vector<GroupService>& services) {
  backend::Links links;
  for (unsigned index = 0; index < services.size(); ++index) {
    for (const auto& attachment : services[index].networks) {
      links.resize(std::max<std::size_t>(links.size(), attachment.network + 1));
      links[attachment.network].push_back(index);
    }
  }
  for (auto& members : links) {
    if (members.size() == 1) members.clear();
  }
  return links;
}

std::string hosts_line(const std::string& address, const std::vector<std::string>& names,
                       const GroupService& reader) {
  auto line = address + " " + join(names, " ");
  for (const auto& [alias, service] : reader.links) {
    if (service == names.front()) line += " " + alias;
  }
  return line;
}

}  // namespace

std::vector<wire::GroupSettings> link_services(const Manager::Context& context,
                                               const std::vector<GroupService>& services,
                                               const std::vector<std::string>& container_ids,
                                               const std::stop_token& stop) {
  const auto links = links_among(services);
  const auto addresses = std::ranges::all_of(links, &backend::Links::value_type::empty)
                             ? backend::LinkAddresses{}
                             : context.backend->link_containers(container_ids, links, context.emit, stop);
  std::vector<wire::GroupSettings> all;
  for (const auto& service : services) {
    auto& settings = all.emplace_back();
    for (const auto& [name, address] : service.extra_hosts)
      settings.hosts.push_back(std::string{address}.append(" ").append(name));
    for (const auto& own : services[service.network_of].networks) {
      const auto& members = links[own.network];
      for (std::size_t at = 0; at < members.size(); ++at) {
        const auto& address = addresses[own.network][at];
        const auto theirs = std::ranges::find(services[members[at]].networks, own.network,
                                              &GroupService::Attachment::network);
        settings.hosts.push_back(hosts_line(address, theirs->names, service));
        if (members[at] == service.network_of && settings.address.empty()) settings.address = address;
      }
    }
    for (const auto& own : services[service.network_of].networks) {
      if (settings.address.empty()) settings.hosts.push_back(hosts_line("127.0.0.1", own.names, service));
    }
  }
  return all;
}

void bypass_proxy_for(wire::GuestPolicy& guest_policy, const std::vector<std::string>& names) {
  auto& list = guest_policy.env["no_proxy"];
  for (const auto& name : names) list += "," + name;
  if (!names.empty()) list += std::string{","} + wire::group_range;
  guest_policy.env["NO_PROXY"] = list;
}

}  // namespace sandboxctl::lifecycle
