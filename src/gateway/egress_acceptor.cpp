#include "gateway/egress_acceptor.h"

#include <sys/socket.h>

#include <array>

#include "base/socket.h"

namespace sandboxctl::gateway {

UniqueFd EgressAcceptor::open_event_stream(const std::stop_token& stop) try {
  auto stream = server_->open_egress_events(stop);
  net::Socket socket{duplicate(stream.get())};
  socket.io_timeout = client::Client::default_io_timeout;
  std::array<char, 1> greeting{};
  if (socket.read(greeting) == 0) throw net::TransportError{"it closed the connection"};
  return stream;
} catch (const net::TransportError& error) {
  fail(ErrorCode::sandbox_dead, std::string{"the sandbox does not take the gateway: "} + error.what());
}

// Root in the sandbox can say anything here, at any rate.
void EgressAcceptor::listen(int stream) try {
  net::Socket socket{duplicate(stream)};
  socket.io_timeout = std::chrono::hours{24};
  std::array<char, 16 * KiB> buffer{};
  std::string unread;
  while (const auto count = unread.size() < 16 * wire::longest_noted_command ? socket.read(buffer) : 0) {
    const auto lines = split(unread.append(buffer.data(), count), '\n');
    for (const auto one : std::span{lines}.first(lines.size() - 1)) handle(wire::decode_egress_event(one));
    unread = std::string{lines.back()};
  }
} catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): the caller opens a new stream
} catch (const std::runtime_error& error) {
  gateway_.audit.try_to_add(
      {.event = "failed", .subject = "the link to the sandbox", .reason = error.what()});
}

void EgressAcceptor::handle(const wire::EgressEvent& event) {
  if (event.command) {
    gateway_.audit.try_to_add({.event = "command", .subject = *event.command});
    return;
  }
  clients_.remove_if([](const ClientThread& client) { return client.is_over.load(); });
  // Some may not have noticed yet that their client has gone.
  if (clients_.size() >= 2 * wire::max_proxy_connections)
    fail(ErrorCode::resource_exhausted, "too many clients");
  auto& client = clients_.emplace_back();
  client.thread = std::jthread{[this, &client](const std::stop_token& stop) {
    serve(stop);
    client.is_over = true;
  }};
}

void EgressAcceptor::serve(const std::stop_token& stop) noexcept try {
  block_sigpipe();
  const auto socket = server_->accept_egress_client(stop);
  const int room = 1 * MiB;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  const std::stop_callback unblock{stop, [&] { ::shutdown(socket.get(), SHUT_RDWR); }};
  serve_client(gateway_, duplicate(socket.get()));
} catch (const std::exception& error) {
  gateway_.audit.try_to_add({.event = "failed", .subject = "a connection", .reason = error.what()});
}

}  // namespace sandboxctl::gateway
