#include "egress/name_server.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/socket.h"
#include "egress/trust_stores.h"
#include "loop/log.h"
#include "system/housekeeping.h"

namespace sandboxctl::server {
namespace {

// These are 127.0.0.29, and 127.128.0.0/9.
constexpr std::uint32_t resolver_address = 0x7F00001D, first_made_up_address = 0x7F800001,
                        made_up_addresses = 0x7FFFF0;
constexpr std::uint16_t dns_port = 53, ssh_port = 22;
constexpr std::size_t max_names = 1024, max_waiting_queries = 1024, max_ports_of_name = 64;
constexpr std::chrono::minutes name_lifetime{10};

// The settings come first, since a container that shares another's network uses the resolver of that one.
UniqueFd bind_resolver(const wire::GuestPolicy& guest_policy) {
  constexpr auto settings = "/etc/resolv.conf";
  if (lies_in_mount(settings, guest_policy)) fail(ErrorCode::unsupported, "a mount holds /etc/resolv.conf");
  write_all(open_file(settings, O_WRONLY | O_CREAT | O_TRUNC, 0644).get(), "nameserver 127.0.0.29\n",
            settings);
  UniqueFd socket{check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket")};
  const sockaddr_in address{AF_INET, htons(dns_port), {htonl(resolver_address)}, {}};
  check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
        "listen for lookups");
  return socket;
}

}  // namespace

NameServer::NameServer(EventLoop& loop, const wire::GuestPolicy& guest_policy, Ask ask, Accept accept)
    : loop_(loop),
      ask_(std::move(ask)),
      accept_(std::move(accept)),
      socket_(bind_resolver(guest_policy)),
      readable_(loop, Readiness::readable, [this] { receive(); }),
      expiry_(loop, [this] { forget_unused_names(); }) {
  readable_.start(socket_.get());
  for (const auto& [host, ports] : guest_policy.tcp_ports) {
    if (listen_for(host, ports)) names_.at(host).last_use.reset();
  }
}

void NameServer::reply(const WaitingQuery& waiting, DnsStatus status,
                       std::optional<std::uint32_t> address) const {
  const auto packet = dns_reply(waiting.query, status, address);
  ::sendto(socket_.get(), packet.data(), packet.size(), 0, reinterpret_cast<const sockaddr*>(&waiting.client),
           sizeof waiting.client);
}

void NameServer::receive() {
  const auto buffer = read_buffer();
  sockaddr_in client{};
  socklen_t size = sizeof client;
  const auto count =
      ::recvfrom(socket_.get(), buffer.data(), buffer.size(), 0, reinterpret_cast<sockaddr*>(&client), &size);
  auto query = parse_dns_query({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
  if (!query) return;
  WaitingQuery waiting{std::move(*query), client};
  const auto name = waiting.query.name;
  if (name.empty()) return reply(waiting, DnsStatus::no_such_name);
  if (!waiting.query.wants_ipv4_address) return reply(waiting, DnsStatus::success);
  if (("." + name).ends_with(".localhost") || name == own_host_name())
    return reply(waiting, DnsStatus::success, INADDR_LOOPBACK);
  if (waiting_.size() >= max_waiting_queries || (!waiting_.contains(name) && !ask_(name)))
    return reply(waiting, DnsStatus::server_failure);
  waiting_.emplace(name, std::move(waiting));
}

void NameServer::answer(const wire::NamePorts& answer) {
  const auto address = answer.ports.empty() ? std::nullopt : listen_for(answer.name, answer.ports);
  const auto failure = answer.ports.empty() ? DnsStatus::no_such_name : DnsStatus::server_failure;
  while (const auto waiting = waiting_.extract(answer.name))
    reply(waiting.mapped(), address ? DnsStatus::success : failure, address);
}

void NameServer::fail_all() {
  for (const auto& waiting : std::exchange(waiting_, {})) reply(waiting.second, DnsStatus::server_failure);
}

bool NameServer::listen_at(Name& name, const std::string& host, std::uint16_t port) try {
  if (name.listeners.contains(port)) return true;
  if (name.listeners.size() >= max_ports_of_name) return false;
  auto socket = listen_tcp(name.address, port);
  auto& listener = name.listeners[port];
  listener.socket = std::move(socket);
  const auto accept = [this, &name, fd = listener.socket.get(),
                       destination = host + ":" + std::to_string(port)] {
    if (name.last_use) name.last_use = Clock::now();
    accept_(fd, destination);
  };
  listener.acceptable.emplace(loop_, Readiness::readable, accept).start(listener.socket.get());
  return true;
} catch (const Error& error) {
  log(host + ": " + error.what());
  return false;
}

std::optional<std::uint32_t> NameServer::listen_for(const std::string& host,
                                                    const std::vector<std::uint16_t>& ports) {
  if (names_.size() >= max_names && !names_.contains(host)) return std::nullopt;
  const auto [place, is_new] = names_.try_emplace(host);
  auto& name = place->second;
  if (is_new) name.address = first_made_up_address + (names_made_++ % made_up_addresses);
  if (is_new || name.last_use) name.last_use = Clock::now();
  if (!expiry_.is_set()) expiry_.start(name_lifetime);
  // git often tries ssh to a host whose HTTPS is allowed, and that denial should be in the log.
  if (std::ranges::count(ports, 443) > 0 && !host.ends_with(".local")) listen_at(name, host, ssh_port);
  const auto open = std::ranges::count_if(ports, [&](auto port) { return listen_at(name, host, port); });
  return open > 0 ? std::optional{name.address} : std::nullopt;
}

void NameServer::forget_unused_names() {
  std::erase_if(names_, [](const auto& name) {
    return name.second.last_use && Clock::now() - *name.second.last_use >= name_lifetime;
  });
  if (std::ranges::any_of(names_, [](const auto& name) { return name.second.last_use.has_value(); }))
    expiry_.start(name_lifetime / 10);
}

}  // namespace sandboxctl::server
