#include "gateway/upstream_connection.h"

#include <poll.h>
#include <sys/socket.h>

#include "policy/limits.h"
#include "tls/tls.h"

namespace sandboxctl::gateway {
namespace {

// An address that swallows packets must leave time for the next.
std::unique_ptr<net::Socket> connect_to_any(const net::Network& network,
                                            const std::vector<std::string>& addresses, std::uint16_t port,
                                            int client) {
  std::string error_text = "its name does not resolve";
  const Deadline deadline{net::limits::connect};
  for (const auto& address : addresses) {
    try {
      auto socket = std::make_unique<net::Socket>(network.dial(address, port), client);
      socket->io_timeout = deadline.remaining() / (&address == &addresses.back() ? 1 : 8);
      socket->wait(POLLOUT);
      int failure = 0;
      socklen_t size = sizeof failure;
      ::getsockopt(socket->fd(), SOL_SOCKET, SO_ERROR, &failure, &size);
      if (failure == 0) return socket;
      error_text = std::generic_category().message(failure);
    } catch (const net::TransportError& error) {
      error_text = error.what();
    }
  }
  throw net::TransportError{error_text};
}

}  // namespace

// The addresses that were checked are those that are dialled, so a second answer from DNS changes nothing.
UpstreamConnection::UpstreamConnection(const net::Network& network, net::Site site,
                                       const policy::Upstream* upstream, int client)
    : site_(std::move(site)), upstream_(upstream), proxy_(network.proxy_for(site_)) {
  auto addresses = upstream == nullptr || !proxy_ ? network.resolve(site_.host) : std::vector<std::string>{};
  if (upstream == nullptr) policy::require_public(site_, addresses);
  if (proxy_) addresses = network.resolve(proxy_->site.host);
  socket_ = connect_to_any(network, addresses, proxy_ ? proxy_->site.port : site_.port, client);
  socket_->io_timeout = net::limits::connect;
  if (site_.is_tls) {
    if (const auto proxy = std::exchange(proxy_, std::nullopt)) open_tunnel(*proxy);
    socket_ = tls::connect_tls(std::move(*socket_), site_.host, upstream != nullptr ? upstream->ca_file : "");
  }
  socket_->io_timeout = net::limits::silence;
}

void UpstreamConnection::open_tunnel(const net::OuterProxy& proxy) {
  net::Headers headers{{{"Host", site_.address()}}};
  if (!proxy.authorization.empty()) headers.all.push_back({"Proxy-Authorization", proxy.authorization});
  socket_->write(net::format_head("CONNECT " + site_.address() + " HTTP/1.1", headers));
  const auto reply = reader_.read_reply(true).value_or(net::Head{});
  // What came before the handshake must not pass for the server's own words.
  if (reply.status != 200 || reader_.has_read_ahead())
    throw net::TransportError{"the host's own proxy answered " + std::to_string(reply.status)};
}

bool UpstreamConnection::can_serve(const net::Site& site, const policy::Upstream* upstream) const {
  return site == site_ && upstream == upstream_ && has_sent_all_ && keeps_alive_ &&
         reader_.is_at_end_of_message() && !reader_.has_read_ahead() && socket_->is_quiet();
}

void UpstreamConnection::begin(policy::Request request, std::optional<std::uint64_t> length,
                               std::string_view start) {
  auto& headers = request.headers;
  headers.erase("host");
  headers.erase("content-length");
  headers.all.insert(headers.all.begin(), {"Host", site_.authority()});
  if (!length) headers.all.push_back({"Transfer-Encoding", "chunked"});
  if (length && (*length > 0 || !request.only_reads()))
    headers.all.push_back({"Content-Length", std::to_string(*length)});
  if (proxy_ && !proxy_->authorization.empty())
    headers.all.push_back({"Proxy-Authorization", proxy_->authorization});
  is_chunked_ = !length;
  wants_only_head_ = request.method == "HEAD";
  has_sent_all_ = keeps_alive_ = false;
  const auto target = proxy_ ? request.url.text() : request.url.path + request.url.query;
  socket_->write(net::format_head(request.method + " " + target + " HTTP/1.1", headers),
                 is_chunked_ ? "" : start);
  if (is_chunked_) send(start);
}

void UpstreamConnection::end() {
  if (is_chunked_) socket_->write(net::last_chunk);
  has_sent_all_ = true;
}

std::optional<net::Head> UpstreamConnection::read_reply() {
  auto head = reader_.read_reply(wants_only_head_);
  while (head && head->status < 200) {
    if (head->status == 101) throw net::TransportError{"it switched to another protocol"};
    head = reader_.read_reply(wants_only_head_);
  }
  keeps_alive_ = head && head->keeps_alive;
  return head;
}

std::string secret_header_value(const policy::Credential& credential, const std::string& header) {
  return (header == "authorization" ? "Bearer " : "") + credential.secret->value();
}

Answer ask(const net::Network& network, const policy::Upstream& upstream, policy::Request request,
           std::string_view body) {
  request.headers = {{{"User-Agent", "sandboxctl"},
                      {"Content-Type", "application/json"},
                      {"Authorization", secret_header_value(upstream.credential, "authorization")}}};
  UpstreamConnection connection{network, request.url.site, &upstream};
  connection.begin(std::move(request), body.size(), body);
  connection.end();
  const auto reply = connection.read_reply();
  if (!reply) throw net::TransportError{"it closed the connection"};
  return {reply->status,
          net::read_whole([&] { return connection.read_body(); }, policy::limits::amended_reply)};
}

}  // namespace sandboxctl::gateway
