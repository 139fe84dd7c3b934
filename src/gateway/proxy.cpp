#include "gateway/proxy.h"

#include "base/error.h"
#include "gateway/proxied_request.h"

namespace sandboxctl::gateway {
namespace {

constexpr char tls_handshake = 0x16;

// Every CONNECT is accepted, and nothing is resolved or dialled for it. Clients show the reason for a refused
// request, and hide that for a refused tunnel.
void enter_tunnel(Gateway& gateway, ClientSide& client, const std::string& target) {
  if (client.tunnel || !client.reader.is_at_end_of_message())
    fail(ErrorCode::invalid_argument, "this CONNECT has a body, or is inside another");
  auto site = net::parse_site(target, true);
  client.socket->write("HTTP/1.1 200 Connection established\r\n\r\n");
  // Node sends plain HTTP through a tunnel too.
  site.is_tls = !client.reader.has_read_ahead() && client.socket->peek() == tls_handshake;
  client.tunnel = site;
  if (!site.is_tls) return;
  try {
    client.socket = gateway.authority.accept(std::move(*client.socket), site.host);
  } catch (const net::TransportError& error) {
    gateway.audit.try_to_add({.event = "denied",
                              .subject = "CONNECT " + site.address(),
                              .rule = "the client must name that host, and trust the file in $SSL_CERT_FILE",
                              .reason = error.what()});
    throw;
  }
}

bool serve_next(Gateway& gateway, ClientSide& client) {
  ProxiedRequest proxied{gateway, client};
  try {
    auto head = client.reader.read_request();
    if (!head) return false;
    if (head->method != "CONNECT") return proxied.run(std::move(*head));
    enter_tunnel(gateway, client, head->target);
    return true;
  } catch (const Error& error) {
    return proxied.refuse(error);
  }
}

}  // namespace

void serve_client(Gateway& gateway, UniqueFd client) noexcept try {
  ClientSide side{std::make_unique<net::Socket>(std::move(client))};
  while (serve_next(gateway, side)) continue;
  side.socket->finish();
} catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): clients hang up all the time
} catch (const std::exception& error) {
  gateway.audit.try_to_add({.event = "failed", .subject = "a connection", .reason = error.what()});
}

}  // namespace sandboxctl::gateway
