#include "gateway/proxy.h"

#include "base/rollback.h"

namespace sandboxctl::gateway {
namespace {

async::Task<> until_notified(async::Signal& signal) { co_await signal.wait(); }

}  // namespace

Proxy::Proxy(Gateway& gateway) : gateway_(gateway) { tasks_.start(review_now_and_then()); }

void Proxy::close(Client& client) {
  client.is_closing = true;
  client.closing.notify_all();
}

async::Task<> Proxy::review_now_and_then() {
  while (true) {
    co_await async::sleep(gateway_.silence / 16);
    gateway_.review.notify_all();
    for (auto& client : clients_) {
      const auto since = client.connection ? client.connection->idle_since() : std::nullopt;
      if (since && Clock::now() - *since > gateway_.silence) close(client);
    }
  }
}

bool Proxy::make_room() {
  if (clients_.size() < gateway_.max_clients) return true;
  std::size_t staying = 0;
  Client* longest_idle = nullptr;
  auto earliest = Clock::time_point::max();
  for (auto& client : clients_) {
    if (client.is_closing) continue;
    ++staying;
    if (const auto since = client.connection ? client.connection->idle_since() : std::nullopt;
        since && *since < earliest) {
      earliest = *since;
      longest_idle = &client;
    }
  }
  if (staying < gateway_.max_clients) return true;
  if (longest_idle != nullptr) close(*longest_idle);
  return longest_idle != nullptr;
}

void Proxy::add_client(std::uint64_t number, std::optional<net::Site> destination,
                       async::Task<UniqueFd> connecting) {
  // Only root in the sandbox can announce more than its server accepts.
  if (clients_.size() >= 2 * wire::max_proxy_connections)
    fail(ErrorCode::resource_exhausted, "too many clients");
  tasks_.start(run_client(number, std::move(destination), std::move(connecting)));
}

void Proxy::end_input(std::uint64_t number, std::uint64_t bytes) {
  const auto client = std::ranges::find(clients_, number, &Client::number);
  if (client == clients_.end()) return;
  client->input_size = bytes;
  if (client->stream) client->stream->end_input_after(bytes);
}

async::Task<> Proxy::serve(Client& client, std::optional<net::Site> destination,
                           async::Task<UniqueFd> connecting, bool has_room) {
  auto socket = co_await connecting;
  auto& stream = client.stream.emplace(std::move(socket));
  if (client.input_size) stream.end_input_after(*client.input_size);
  if (has_room) co_return co_await client.connection.emplace(gateway_, stream).serve(std::move(destination));
  gateway_.audit.try_to_add({.event = "denied",
                             .subject = "a connection",
                             .reason = std::to_string(gateway_.max_clients) + " are in use"});
  if (!destination)
    co_await stream.write("HTTP/1.1 503 sandboxctl: too many connections\r\nContent-Length: 0\r\n\r\n");
}

async::Task<> Proxy::run_client(std::uint64_t number, std::optional<net::Site> destination,
                                async::Task<UniqueFd> connecting) {
  const bool has_room = make_room();
  const auto client = clients_.emplace(clients_.begin());
  const Rollback forget{[&] { clients_.erase(client); }};
  client->number = number;
  client->is_closing = !has_room;
  try {
    co_await async::race(serve(*client, std::move(destination), std::move(connecting), has_room),
                         until_notified(client->closing));
  } catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): clients hang up all the time
  } catch (const std::exception& error) {
    gateway_.audit.try_to_add({.event = "failed", .subject = "a connection", .reason = error.what()});
  }
}

}  // namespace sandboxctl::gateway
