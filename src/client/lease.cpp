#include "client/lease.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <thread>

#include "base/uninherited_fd.h"
#include "wire/config.h"

namespace sandboxctl::client {
namespace {

UninheritedFd open_lease(Client& client, const std::stop_token& stop) {
  return UninheritedFd{
      client.call({.target = "/v1/lease", .upgrade = wire::lease_protocol, .stop = stop}).upgraded};
}

void keep_lease(Client& client, UninheritedFd first, const std::stop_token& stop) {
  const auto stopped = make_eventfd();
  const std::stop_callback wake{stop, [&] { signal_eventfd(stopped.get()); }};
  std::optional connection{std::move(first)};
  // A server that is still there after this long holds an earlier connection that it takes for open.
  constexpr std::chrono::minutes io_timeout{5};
  constexpr int shortest_pause_ms = 250, longest_pause_ms = 4000;
  int pause_ms = shortest_pause_ms;
  for (Deadline give_up{io_timeout}; !give_up.passed();) {
    std::array polled{pollfd{stopped.get(), POLLIN, 0},
                      pollfd{connection ? connection->get() : -1, POLLIN, 0}};
    if (::poll(polled.data(), polled.size(), connection ? -1 : pause_ms) < 0) continue;
    if (stop.stop_requested()) return;
    if (connection) give_up = Deadline{io_timeout};
    pause_ms = connection ? shortest_pause_ms : std::min(2 * pause_ms, longest_pause_ms);
    connection.reset();
    try {
      connection.emplace(open_lease(client, stop));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next turn tries again
    }
  }
}

}  // namespace

// Detached, since a forked child has this object but not the thread, and a dial can take long.
Lease::Lease(std::shared_ptr<Client> client) : process_(::getpid()) {
  auto first = open_lease(*client, {});
  std::thread{[client = std::move(client), first = std::move(first), stop = ending_.get_token()]() mutable {
    keep_lease(*client, std::move(first), stop);
  }}.detach();
}

void Lease::end() {
  if (process_ == ::getpid()) ending_.request_stop();
}

}  // namespace sandboxctl::client
