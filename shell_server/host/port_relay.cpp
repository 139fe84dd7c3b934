#include "host/port_relay.h"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <semaphore>
#include <thread>

#include <sandboxctl/units.h>

#include "base/error.h"
#include "base/socket.h"
#include "subcommands.h"

namespace sandboxctl::server {
namespace {

constexpr std::ptrdiff_t max_relayed_connections = 1024;

// One side may stop sending and still wait for the answer, so only a failure ends both directions.
void relay_one_way(int from, int to) {
  std::vector<char> buffer(64 * KiB);
  ssize_t count = 0;
  while ((count = ::read(from, buffer.data(), buffer.size())) > 0) {
    if (!send_all(to, {buffer.data(), static_cast<std::size_t>(count)})) break;
  }
  ::shutdown(to, count == 0 ? SHUT_WR : SHUT_RDWR);
  if (count != 0) ::shutdown(from, SHUT_RDWR);
}

void relay_connection(const UniqueFd& client, std::uint16_t port) noexcept try {
  const auto inside = connect_to_own_port(port);
  const std::jthread back{relay_one_way, inside.get(), client.get()};
  relay_one_way(client.get(), inside.get());
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the client sees the connection close
}

void relay_ports(const std::vector<wire::PublishedPort>& ports, const std::vector<UniqueFd>& listeners,
                 int life) {
  std::vector<pollfd> watched;
  watched.reserve(listeners.size() + 1);
  for (const auto& listener : listeners) watched.push_back({listener.get(), POLLIN, 0});
  watched.push_back({life, 0, 0});
  static std::counting_semaphore room{max_relayed_connections};
  while (::poll(watched.data(), watched.size(), -1) < 0 || watched.back().revents == 0) {
    for (std::size_t index = 0; index < ports.size(); ++index) {
      UniqueFd client{::accept4(listeners[index].get(), nullptr, nullptr, 0)};
      if (!client || !room.try_acquire()) continue;
      try {
        std::thread{[client = std::move(client), port = ports[index].guest] {
          relay_connection(client, port);
          room.release();
        }}.detach();
      } catch (const std::system_error&) {
        room.release();
      }
    }
  }
}

}  // namespace

void start_port_relay(const std::vector<wire::PublishedPort>& ports, int network, Pipe& life) {
  std::vector<UniqueFd> listeners;
  listeners.reserve(ports.size());
  for (const auto& port : ports) listeners.push_back(listen_loopback(port.local));
  if (ports.empty() || check(::fork(), "start a process") > 0) return;
  life.write.reset();
  if (::setns(network, CLONE_NEWNET) == 0) relay_ports(ports, listeners, life.read.get());
  ::_exit(0);
}

}  // namespace sandboxctl::server
