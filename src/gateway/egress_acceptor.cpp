#include "gateway/egress_acceptor.h"

#include <sys/socket.h>

namespace sandboxctl::gateway {
namespace {

async::Task<UniqueFd> join_client(std::shared_ptr<client::Client> server, std::uint64_t number) {
  return async::from_thread<UniqueFd>([server = std::move(server), number](const std::stop_token& stop) {
    auto socket = server->accept_egress_client(number, stop);
    const int room = 1 * MiB;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    return socket;
  });
}

// It reads one byte, since the rest is for the listener.
async::Task<> await_greeting(async::Stream& stream) {
  std::array<char, 1> greeting{};
  auto count = stream.receive(greeting);
  for (; !count; count = stream.receive(greeting)) co_await stream.descriptor().readable();
  if (count == 0) throw net::TransportError{"it closed the connection"};
}

AuditEntry entry_for_refused_dial(const std::string& name) {
  const auto host = name.empty() ? "" : net::parse_site(name, true).host;
  return {.event = "denied",
          .subject = host.empty() ? "a connection to a bare address" : "TCP " + host,
          .rule = "allow: [{host: " + (host.empty() ? "NAME" : host) + ", port: PORT, protocol: tcp}]",
          .reason = host.empty() ? "a client that ignores the proxy must dial a name"
                                 : "a client dialled a port that no rule names"};
}

}  // namespace

UniqueFd open_event_stream(client::Client& server, const std::stop_token& stop) try {
  auto events = server.open_egress_events(stop);
  async::Loop loop;
  async::Stream stream{duplicate(events.get())};
  loop.run(async::within(client::Client::default_io_timeout, await_greeting(stream)), stop);
  return events;
} catch (const net::TransportError& error) {
  fail(ErrorCode::sandbox_dead, std::string{"the sandbox does not take the gateway: "} + error.what());
}

// Root in the sandbox can say anything here, at any rate.
async::Task<> EgressAcceptor::listen(UniqueFd events) {
  async::Stream stream{std::move(events)};
  try {
    while (stream.buffered().size() < 16 * wire::longest_noted_command) {
      const bool has_more = co_await stream.fill();
      if (!has_more) break;
      std::string answers;
      for (std::size_t end = 0; (end = stream.buffered().find('\n')) != std::string_view::npos;
           stream.consume(end + 1))
        answers += handle(wire::decode_egress_event(stream.buffered().substr(0, end)));
      co_await stream.write(answers);
    }
  } catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): the caller opens a new stream
  } catch (const std::runtime_error& error) {
    gateway_.audit.try_to_add(
        {.event = "failed", .subject = "the link to the sandbox", .reason = error.what()});
  }
}

// No name is resolved here, so a lookup carries nothing out.
wire::NamePorts EgressAcceptor::look_up(const std::string& name) const try {
  return {name, gateway_.matcher.open_ports(net::parse_site(name, true).host)};
} catch (const Error& error) {
  gateway_.log_refusal("denied", "DNS " + name, error);
  return {name};
}

std::string EgressAcceptor::handle(const wire::EgressEvent& event) {
  using Kind = wire::EgressEvent::Kind;
  if (event.kind == Kind::lookup) return encode(look_up(event.text));
  if (event.kind == Kind::command) gateway_.audit.try_to_add({.event = "command", .subject = event.text});
  if (event.kind == Kind::refused) gateway_.audit.try_to_add(entry_for_refused_dial(event.text));
  if (event.kind == Kind::end) proxy_.end_input(event.client, event.bytes);
  if (event.kind == Kind::client) {
    const auto destination =
        event.text.empty() ? std::nullopt : std::optional{net::parse_site(event.text, true)};
    proxy_.add_client(event.client, destination, join_client(server_, event.client));
  }
  return {};
}

}  // namespace sandboxctl::gateway
