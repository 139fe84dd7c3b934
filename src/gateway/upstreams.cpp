#include "gateway/upstreams.h"

#include <sys/socket.h>

#include "base/rollback.h"
#include "gateway/http1.h"
#include "gateway/http2.h"

namespace sandboxctl::gateway {

struct UpstreamConnection {
  net::Site site;
  const policy::Upstream* upstream = nullptr;
  /// This is set only for plain HTTP/1.1 through a proxy, since all else uses a CONNECT tunnel.
  std::optional<net::OuterProxy> proxy;
  std::unique_ptr<async::Stream> stream;
  std::unique_ptr<Http2Session> session;
  async::TaskGroup runs_session;
};

namespace {

using async::Task;
using Addresses = std::vector<std::string>;

constexpr std::size_t max_kept_connections = 32;

Task<Addresses> resolve(const net::Network& network, std::string host) {
  return async::from_thread<Addresses>(
      [&network, host = std::move(host)](const std::stop_token& /*stop*/) { return network.resolve(host); });
}

Task<> await_connection(async::Descriptor& socket) {
  co_await socket.writable();
  int failure = 0;
  socklen_t size = sizeof failure;
  ::getsockopt(socket.fd(), SOL_SOCKET, SO_ERROR, &failure, &size);
  if (failure != 0) throw net::TransportError{std::generic_category().message(failure)};
}

// An address that swallows packets must leave time for the next.
Task<std::unique_ptr<async::Stream>> connect_to_any(const net::Network& network, Addresses addresses,
                                                    std::uint16_t port) {
  std::string error_text = "its name does not resolve";
  const Deadline deadline{net::limits::connect};
  for (const auto& address : addresses) {
    const auto time = deadline.remaining() / (&address == &addresses.back() ? 1 : 8);
    try {
      auto stream = std::make_unique<async::Stream>(network.dial(address, port));
      co_await async::within(time, await_connection(stream->descriptor()));
      co_return stream;
    } catch (const net::TransportError& error) {
      error_text = error.what();
    }
  }
  throw net::TransportError{error_text};
}

// The addresses that were checked are those that are dialled, so a second answer from DNS changes nothing.
Task<std::unique_ptr<async::Stream>> connect_to_next_hop(const net::Network& network, const net::Site& site,
                                                         const policy::Upstream* upstream,
                                                         const std::optional<net::OuterProxy>& proxy) {
  Addresses addresses;
  if (upstream == nullptr || !proxy) addresses = co_await resolve(network, site.host);
  if (upstream == nullptr) policy::require_public(site, addresses);
  if (proxy) addresses = co_await resolve(network, proxy->site.host);
  const auto port = proxy ? proxy->site.port : site.port;
  co_return co_await connect_to_any(network, std::move(addresses), port);
}

Task<> open_tunnel(async::Stream& stream, const net::Site& site, const net::OuterProxy& proxy) {
  net::Head request{
      .method = "CONNECT", .target = site.address(), .headers = {{{"Host", site.address()}}}, .length = 0};
  if (!proxy.authorization.empty())
    request.headers.all.push_back({"Proxy-Authorization", proxy.authorization});
  Http1Exchange exchange{stream};
  co_await exchange.write_head(std::move(request), {});
  const auto reply = co_await exchange.read_head();
  if (const int status = reply ? reply->status : 0; status != 200)
    throw net::TransportError{"the host's own proxy answered " + std::to_string(status)};
}

Task<policy::Answer> fetch(UpstreamPool& pool, const policy::Upstream& upstream,
                           const policy::Request& request, std::string_view body) {
  const auto call = co_await pool.open(request.url.site, &upstream, tls::Protocol::http1);
  co_await call->begin(request, body.size(), body);
  const auto reply = co_await call->exchange().read_head();
  if (!reply) throw net::TransportError{"it closed the connection"};
  policy::Answer answer{reply->status};
  answer.body = co_await read_whole(call->exchange(), policy::limits::amended_reply);
  co_return answer;
}

}  // namespace

// A proxy's variable for HTTPS is the one that is meant for tunnels.
Task<std::unique_ptr<async::Stream>> connect_tcp(const net::Network& network, net::Site site,
                                                 const policy::Upstream* upstream) {
  const auto proxy = network.proxy_for({true, site.host, site.port});
  auto stream = co_await connect_to_next_hop(network, site, upstream, proxy);
  if (proxy) co_await async::within(net::limits::connect, open_tunnel(*stream, site, *proxy));
  co_return stream;
}

UpstreamCall::UpstreamCall(UpstreamPool& pool, std::shared_ptr<UpstreamConnection> connection,
                           bool is_used_again)
    : is_reused(is_used_again), pool_(pool), connection_(std::move(connection)) {
  if (connection_->session) {
    exchange_ = std::make_unique<Http2Exchange>(*connection_->session);
  } else {
    exchange_ = std::make_unique<Http1Exchange>(*connection_->stream);
  }
}

UpstreamCall::~UpstreamCall() {
  if (!connection_->session && static_cast<Http1Exchange&>(*exchange_).leaves_connection_usable())
    pool_.keep(connection_);
}

Task<> UpstreamCall::begin(const policy::Request& request, std::optional<std::uint64_t> length,
                           std::string_view start) {
  const auto& proxy = connection_->proxy;
  const bool is_websocket = request.method == policy::websocket_method;
  net::Head head{.method = is_websocket ? "GET" : request.method,
                 .target = proxy ? request.url.text() : request.url.path + request.url.query,
                 .headers = request.headers,
                 .length = length};
  auto& headers = head.headers;
  headers.erase("host");
  headers.erase("content-length");
  headers.all.insert(headers.all.begin(), {"Host", connection_->site.authority()});
  if (is_websocket)
    headers.all.insert(headers.all.end(), {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}});
  if (proxy && !proxy->authorization.empty())
    headers.all.push_back({"Proxy-Authorization", proxy->authorization});
  return exchange_->write_head(std::move(head), start);
}

void UpstreamPool::keep(std::shared_ptr<UpstreamConnection> connection) {
  if (kept_.size() == max_kept_connections) kept_.pop_back();
  kept_.push_front(std::move(connection));
}

std::shared_ptr<UpstreamConnection> UpstreamPool::take(const net::Site& site,
                                                       const policy::Upstream* upstream,
                                                       tls::Protocol newest) {
  const bool needs_http2 = newest == tls::Protocol::http2 && !site.is_tls;
  for (auto next = kept_.begin(); next != kept_.end();) {
    const auto place = next++;
    auto connection = *place;
    if (connection->site != site || connection->upstream != upstream) continue;
    if (connection->session) {
      if (newest == tls::Protocol::http2 && connection->session->has_room()) return connection;
    } else if (!needs_http2) {
      kept_.erase(place);
      if (connection->stream->is_quiet()) return connection;
    }
  }
  return nullptr;
}

Task<std::shared_ptr<UpstreamConnection>> UpstreamPool::dial(net::Site site, const policy::Upstream* upstream,
                                                             tls::Protocol newest) {
  auto made = std::make_shared<UpstreamConnection>();
  made->site = site;
  made->upstream = upstream;
  if (site.is_tls || newest == tls::Protocol::http2) {
    made->stream = co_await connect_tcp(network_, site, upstream);
  } else {
    made->proxy = network_.proxy_for(site);
    made->stream = co_await connect_to_next_hop(network_, site, upstream, made->proxy);
  }
  const auto ca_file = upstream != nullptr ? upstream->ca_file : "";
  if (site.is_tls)
    newest =
        co_await async::within(net::limits::connect, tls::connect(*made->stream, site.host, ca_file, newest));
  if (newest == tls::Protocol::http1) co_return made;
  const auto role = site.is_tls ? Http2Session::Role::client : Http2Session::Role::client_without_tls;
  made->session = std::make_unique<Http2Session>(*made->stream, role, held_bytes_);
  made->runs_session.start(made->session->run());
  keep(made);
  co_return made;
}

Task<std::unique_ptr<UpstreamCall>> UpstreamPool::open(net::Site site, const policy::Upstream* upstream,
                                                       tls::Protocol newest) {
  for (bool has_waited = false;; has_waited = true) {
    if (auto kept = take(site, upstream, newest))
      co_return std::make_unique<UpstreamCall>(*this, std::move(kept), !has_waited);
    if (dialling_ != site || without_http2_ == site) break;
    co_await has_dialled_.wait();
  }
  const bool is_awaited = newest == tls::Protocol::http2 && !dialling_ && without_http2_ != site;
  bool has_http2 = false;
  if (is_awaited) dialling_ = site;
  const Rollback wake_others{[&] {
    if (!is_awaited) return;
    without_http2_ = has_http2 ? std::nullopt : dialling_;
    dialling_.reset();
    has_dialled_.notify_all();
  }};
  auto made = co_await dial(site, upstream, newest);
  has_http2 = made->session != nullptr;
  co_return std::make_unique<UpstreamCall>(*this, std::move(made), false);
}

std::string secret_header_value(const std::string& secret, const std::string& header) {
  return (header == "authorization" ? "Bearer " : "") + secret;
}

policy::Answer ask(const net::Network& network, const policy::Upstream& upstream, policy::Request request,
                   std::string_view body, const std::stop_token& stop) {
  request.headers = {{{"User-Agent", "sandboxctl"}, {"Content-Type", "application/json"}}};
  if (const auto& secret = upstream.credential.secret)
    request.headers.all.push_back({"Authorization", secret_header_value(secret->value(), "authorization")});
  return send(network, upstream, request, body, stop);
}

policy::Answer send(const net::Network& network, const policy::Upstream& upstream,
                    const policy::Request& request, std::string_view body, const std::stop_token& stop) {
  async::Loop loop;
  std::size_t held_bytes = 0;
  UpstreamPool pool{network, held_bytes};
  return loop.run(async::within(4 * net::limits::connect, fetch(pool, upstream, request, body)), stop);
}

}  // namespace sandboxctl::gateway
