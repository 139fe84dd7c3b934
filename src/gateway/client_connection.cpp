#include "gateway/client_connection.h"

#include "gateway/http1.h"
#include "gateway/tcp_tunnel.h"

namespace sandboxctl::gateway {
namespace {

using async::Task;
using namespace std::chrono_literals;

// In some protocols the server speaks first, so a silent client is taken for one of those after this long. It
// gets longer where a rule for HTTP covers the port.
constexpr Clock::duration wait_for_stranger = 500ms, wait_for_http = 10s;

bool starts_request(std::string_view bytes) {
  const auto method = bytes.substr(0, bytes.find(' '));
  return std::ranges::all_of(method, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
}

Task<> serve_to_end(RequestContext& context, Exchange& exchange) {
  ProxiedRequest request{context, exchange};
  std::optional<net::Head> head;
  std::optional<Task<>> refusal;
  try {
    head = co_await exchange.read_head();
  } catch (const Error& error) {
    refusal.emplace(request.refuse(error));
  }
  if (head) co_await request.run(std::move(*head));
  if (refusal) co_await std::move(*refusal);
}

}  // namespace

std::optional<Clock::time_point> ClientConnection::idle_since() const {
  return open_streams_ == 0 ? std::optional{last_use_} : std::nullopt;
}

Task<> ClientConnection::serve(std::optional<net::Site> destination) {
  auto next = Next::http1;
  if (destination) next = co_await enter_tunnel(*destination);
  while (next == Next::http1) next = co_await serve_http1_request();
  if (next == Next::http2) co_await serve_http2();
  co_await stream_.finish();
}

// Gives false for a client that has gone, or that speaks something else.
Task<bool> ClientConnection::await_http(const net::Site& site) {
  const bool is_usual_port = site.port == 443 || site.port == 80;
  const auto time = context_.gateway.matcher.has_http_rule(site) ? wait_for_http : wait_for_stranger;
  bool is_silent = false;
  try {
    if (stream_.buffered().empty() && is_usual_port) co_await stream_.fill();
    if (stream_.buffered().empty() && !is_usual_port) co_await async::within(time, stream_.fill());
  } catch (const net::TransportError&) {
    is_silent = !is_usual_port;
  }
  const auto bytes = stream_.buffered();
  if (bytes.empty() && !is_silent) co_return false;
  if (!is_silent && (tls::starts_handshake(bytes) || starts_request(bytes))) co_return true;
  context_.gateway.log_refusal("denied", "TCP " + site.address(), policy::denial_of_tcp(site));
  co_return false;
}

// Nothing is resolved or dialled for HTTP until a request is allowed. Clients show the reason for a refused
// request, and hide that for a refused tunnel.
Task<ClientConnection::Next> ClientConnection::enter_tunnel(net::Site site) {
  auto& gateway = context_.gateway;
  if (auto permit = gateway.matcher.route_tcp(site)) {
    const Share open{open_streams_, 1};
    co_await carry_tcp(gateway, stream_, site, std::move(*permit));
    co_return Next::nothing;
  }
  const bool is_http = co_await await_http(site);
  if (!is_http) co_return Next::nothing;
  site.is_tls = tls::starts_handshake(stream_.buffered());
  context_.tunnel = site;
  if (!site.is_tls) co_return stream_.buffered().starts_with(http2_preface) ? Next::http2 : Next::http1;
  try {
    const auto protocol = co_await gateway.authority.accept(stream_, site.host, tls::Protocol::http2);
    co_return protocol == tls::Protocol::http2 ? Next::http2 : Next::http1;
  } catch (const net::TransportError& error) {
    gateway.audit.try_to_add({.event = "denied",
                              .subject = "CONNECT " + site.address(),
                              .rule = "the client must name that host, and trust the file in $SSL_CERT_FILE",
                              .reason = error.what()});
    throw;
  }
}

Task<ClientConnection::Next> ClientConnection::serve_http1_request() {
  Http1Exchange exchange{stream_};
  std::optional<net::Head> head;
  std::optional<net::Site> tunnel;
  std::optional<Error> failure;
  try {
    head = co_await exchange.read_head();
    if (!head) co_return Next::nothing;
    if (head->method == "CONNECT" && !context_.tunnel && exchange.has_read_all())
      tunnel = net::parse_site(head->target, true);
  } catch (const Error& error) {
    failure = error;
  }
  if (tunnel) {
    co_await stream_.write("HTTP/1.1 200 Connection established\r\n\r\n");
    co_return co_await enter_tunnel(std::move(*tunnel));
  }
  // A request is large, and an idle connection has none.
  const auto request = std::make_unique<ProxiedRequest>(context_, exchange);
  if (failure) {
    co_await request->refuse(*failure);
  } else if (head) {
    const Share open{open_streams_, 1};
    co_await request->run(std::move(*head));
  }
  last_use_ = Clock::now();
  co_return exchange.leaves_connection_usable() ? Next::http1 : Next::nothing;
}

Task<> ClientConnection::serve_stream(std::unique_ptr<Http2Exchange> exchange) {
  const Share open{open_streams_, 1};
  try {
    co_await async::race(serve_to_end(context_, *exchange), exchange->until_reset());
  } catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): only this stream is reset
  } catch (const std::exception& error) {
    context_.gateway.audit.try_to_add({.event = "failed", .subject = "a stream", .reason = error.what()});
  }
  last_use_ = Clock::now();
}

Task<> ClientConnection::accept_streams(Http2Session& session, async::TaskGroup& streams) {
  while (true) {
    auto exchange = co_await session.accept();
    streams.start(serve_stream(std::move(exchange)));
  }
}

Task<> ClientConnection::serve_http2() {
  Http2Session session{stream_, Http2Session::Role::server, context_.gateway.held_bytes};
  async::TaskGroup streams;
  co_await async::race(session.run(), accept_streams(session, streams));
}

}  // namespace sandboxctl::gateway
