#include "gateway/tcp_tunnel.h"

#include "gateway/refusal.h"
#include "gateway/upstreams.h"

namespace sandboxctl::gateway {
namespace {

// One address may serve many hosts, and TLS chooses among them by this name.
async::Task<> check_server_name(async::Stream& client, const net::Site& site,
                                const policy::TcpPermit& permit) {
  if (client.buffered().empty()) co_await client.fill();
  // A TLS record has its version's first byte next.
  if (client.buffered() == "\x16") co_await client.fill();
  if (!client.buffered().starts_with("\x16\x03")) co_return;
  auto name = tls::server_name_in(client.buffered());
  while (!name) {
    const bool has_more = co_await client.fill();
    if (!has_more || client.buffered().size() > net::limits::head_bytes)
      policy::deny("its TLS greeting is cut short, or too long");
    name = tls::server_name_in(client.buffered());
  }
  const bool may_lack_name = permit.upstream != nullptr || !net::numeric_addresses(site.host).empty();
  if (*name == site.host || *name == permit.site.host || (name->empty() && may_lack_name)) co_return;
  policy::deny(name->empty() ? "TLS names no server" : "TLS names " + in_quotes(printable(*name)),
               "the client must send " + site.host + " as its server name");
}

async::Task<> carry_outward(async::Stream& client, async::Stream& server, const net::Site& site,
                            const policy::TcpPermit& permit, const std::function<void()>& on_bytes) {
  co_await check_server_name(client, site, permit);
  co_await copy_stream(client, server, on_bytes);
}

}  // namespace

async::Task<> carry_tcp(Gateway& gateway, async::Stream& client, net::Site site, policy::TcpPermit permit) {
  const auto subject = "TCP " + site.address();
  StreamMonitor monitor{gateway};
  monitor.site = site;
  monitor.silence = policy::limits::duplex_silence;
  const std::function<void()> on_bytes = [&] { monitor.note_activity(); };
  try {
    const auto server = co_await connect_tcp(gateway.network, permit.site, permit.upstream);
    gateway.matcher.refuse_if_denied(site);
    gateway.audit.add({.event = "allowed", .subject = subject, .rule = permit.rule});
    co_await async::race(async::both(carry_outward(client, *server, site, permit, on_bytes),
                                     copy_stream(*server, client, on_bytes)),
                         monitor.run());
  } catch (const Error& error) {
    gateway.log_refusal(is_the_clients_fault(error) ? "denied" : "failed", subject, error);
  } catch (const net::TransportError& error) {
    gateway.audit.try_to_add({.event = "failed", .subject = subject, .reason = error.what()});
  }
}

}  // namespace sandboxctl::gateway
