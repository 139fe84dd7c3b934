#include "reach.h"

#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/socket.h"
#include "base/text.h"
#include "wire/config.h"

namespace sandboxctl::server {
namespace {

// Long enough for the kernel to repeat a first packet that was lost.
constexpr std::chrono::milliseconds longest_connect{1200};

std::vector<std::string> cluster_services() {
  std::vector<std::string> targets;
  if (const auto host = variable("KUBERNETES_SERVICE_HOST"))
    targets.push_back(*host + "/" + variable("KUBERNETES_SERVICE_PORT").value_or("443"));
  constexpr std::string_view keyword = "nameserver";
  const auto resolvers = read_whole_file("/etc/resolv.conf").value_or("");
  for (const auto line : split(resolvers, '\n')) {
    if (line.starts_with(keyword)) targets.push_back(std::string{trim(line.substr(keyword.size()))} + "/53");
  }
  return targets;
}

template <typename Address>
UniqueFd begin_connecting_to(int family, const Address& address) {
  UniqueFd socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK, 0)};
  if (!socket && errno != EAFNOSUPPORT) fail_errno("make a socket");
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  if (::connect(socket.get(), generic, sizeof address) < 0 && errno != EINPROGRESS) socket.reset();
  return socket;
}

// Gives none if it has failed already.
UniqueFd begin_connecting(std::string_view target) {
  const auto parts = split(target, '/');
  const std::string host{parts.front()};
  const auto port = htons(parse_integer<std::uint16_t>(parts.back()).value_or(0));
  sockaddr_in four{};
  four.sin_family = AF_INET;
  four.sin_port = port;
  if (::inet_pton(AF_INET, host.c_str(), &four.sin_addr) == 1) return begin_connecting_to(AF_INET, four);
  sockaddr_in6 six{};
  six.sin6_family = AF_INET6;
  six.sin6_port = port;
  return ::inet_pton(AF_INET6, host.c_str(), &six.sin6_addr) == 1 ? begin_connecting_to(AF_INET6, six)
                                                                  : UniqueFd{};
}

bool connects(const UniqueFd& socket, const Deadline& deadline) {
  pollfd polled{socket.get(), POLLOUT, 0};
  return socket && check(::poll(&polled, 1, deadline.poll_timeout()), "wait") > 0 &&
         polled.revents == POLLOUT;
}

}  // namespace

void meet(const std::vector<std::string>& addresses) {
  const auto listener = listen_tcp(wire::tcp_port);
  set_nonblocking(listener.get());
  auto unreached = addresses;
  auto awaited = addresses.size();
  const auto answers = [](const std::string& address) {
    return connects(begin_connecting(address + "/" + std::to_string(wire::tcp_port)),
                    Deadline{longest_connect});
  };
  const bool has_met = poll_until(Deadline{std::chrono::seconds{40}}, [&] {
    std::erase_if(unreached, answers);
    while (awaited > 0 && UniqueFd{::accept(listener.get(), nullptr, nullptr)}) --awaited;
    return unreached.empty() && awaited == 0;
  });
  if (!has_met) fail(ErrorCode::start_failed, "the other services cannot be reached");
}

void print_reachable(std::vector<std::string> targets) {
  if (targets.empty()) targets = cluster_services();
  std::vector<UniqueFd> sockets;
  sockets.reserve(targets.size());
  for (const auto& target : targets) sockets.push_back(begin_connecting(target));
  const Deadline deadline{longest_connect};
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (connects(sockets[index], deadline)) write_all(STDOUT_FILENO, targets[index] + "\n", "the output");
  }
}

}  // namespace sandboxctl::server
