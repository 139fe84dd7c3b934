#include "serve/ports.h"

#include "serve/launch.h"

namespace sandboxctl::serve {
namespace {

// The id is enough for an ordinary port, so that its URL works in a browser.
void require_port_token(const Call& call, const SandboxRecord& record, std::uint16_t port) {
  if (!record.has_private_ports && port != interpreter_port) return;
  if (is_same_secret(call.header("e2b-traffic-access-token"), record.traffic_token) ||
      is_same_secret(call.header("x-access-token"), record.envd_token))
    return;
  fail(ErrorCode::permission_denied, "this port needs the sandbox's token",
       "send it as E2B-Traffic-Access-Token");
}

net::Head request_for_port(const Call& call) {
  auto head = call.head;
  const auto upgrade = head.length == 0 ? call.header("upgrade") : "";
  net::drop_hop_headers(head.headers);
  for (const auto* name :
       {"content-length", "x-access-token", "e2b-traffic-access-token", "e2b-sandbox-id", "e2b-sandbox-port"})
    head.headers.erase(name);
  head.headers.set("x-forwarded-proto", call.is_tls ? "https" : "http");
  head.headers.set("connection", upgrade.empty() ? "close" : "Upgrade");
  if (!upgrade.empty()) head.headers.set("upgrade", upgrade);
  return head;
}

Task<> pass_request_body(Call& call, gateway::Exchange& port) {
  while (true) {
    const auto piece = co_await call.read_body();
    if (piece.empty()) break;
    co_await async::within(limits::idle_connection, port.write_body(piece));
  }
  co_await port.end(call.exchange.trailers());
  co_await call.until_client_leaves();
}

Task<> pass_reply(Call& call, gateway::Exchange& port, bool may_upgrade, bool& has_upgraded) {
  auto reply = co_await port.read_head();
  if (!reply || (reply->status == 101 && !may_upgrade))
    throw net::TransportError{"the port has given no proper reply"};
  has_upgraded = reply->status == 101;
  if (has_upgraded) {
    call.has_begun_reply = true;
    co_await call.exchange.write_head(std::move(*reply), "");
    co_return;
  }
  net::drop_hop_headers(reply->headers);
  co_await call.relay(std::move(*reply), port);
}

Task<> proxy_to_port(Call& call, std::shared_ptr<Guest> guest, std::uint16_t number) {
  GuestCall tunnel{std::move(guest), "GET", "/v1/envd/port?port=" + std::to_string(number)};
  co_await async::within(limits::silence, tunnel.upgrade(wire::port_protocol));
  gateway::Http1Exchange port{tunnel.stream()};
  auto request = request_for_port(call);
  const bool may_upgrade = request.headers.count("upgrade") > 0;
  co_await port.write_head(std::move(request), "");
  bool has_upgraded = false;
  co_await async::race(pass_request_body(call, port), pass_reply(call, port, may_upgrade, has_upgraded));
  if (!has_upgraded) co_return;
  const std::function<void()> ignore = [] {};
  co_await async::race(async::copy_stream(call.stream, tunnel.stream(), ignore),
                       async::copy_stream(tunnel.stream(), call.stream, ignore));
}

}  // namespace

void fail_as_not_running() {
  fail(ErrorCode::sandbox_dead, "the sandbox was not found",
       "it was killed or paused, or its time has run out");
}

Task<> use_sandbox(Server& server, ServedPointer box, bool may_resume, std::function<Task<>()> task) {
  constexpr std::int64_t least_seconds = 300;
  if (box->record.paused != 0 && may_resume && box->record.resumes_on_use)
    co_await server.sandboxes.resume(box, std::max(box->record.timeout_seconds, least_seconds));
  if (box->record.paused != 0 || box->is_gone) fail_as_not_running();
  std::exception_ptr failure;
  try {
    co_await task();
    co_return;
  } catch (const net::TransportError&) {
    failure = std::current_exception();
  } catch (const Error& error) {
    // A sandbox that the operator has paused gives `conflict`.
    if (!is_among(to_string(error.code()), "sandbox_dead sandbox_not_found conflict")) throw;
    failure = std::current_exception();
  }
  co_await server.sandboxes.reconcile(box);
  if (box->record.paused != 0 || box->is_gone) fail_as_not_running();
  std::rethrow_exception(failure);
}

Task<Reply> serve_port(Server& server, Call& call, Destination destination) {
  const auto box = server.sandboxes.with_id(destination.id);
  if (!box) fail_as_not_running();
  require_port_token(call, box->record, destination.port);
  // Whoever has only a port's URL must not use up the requests of the sandbox's key.
  server.admit(call, "ports of " + box->record.key);
  const std::function proxy = [&] { return proxy_to_port(call, box->guest, destination.port); };
  co_await use_sandbox(server, box, true, proxy);
  co_return Reply{};
}

}  // namespace sandboxctl::serve
