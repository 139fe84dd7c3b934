#include "gateway/io/link.h"

#include <poll.h>
#include <sys/socket.h>

#include "gateway/io/tls.h"

namespace sandboxctl::gateway {
namespace {

// An address that swallows packets must leave time for the next.
std::unique_ptr<Socket> connect_to_any(const Network& network, const std::vector<std::string>& addresses,
                                       std::uint16_t port, int client) {
  std::string complaint = "its name does not resolve";
  const Deadline deadline{limits::connect};
  for (const auto& address : addresses) {
    try {
      auto socket = std::make_unique<Socket>(network.dial(address, port), client);
      socket->patience = deadline.remaining() / (&address == &addresses.back() ? 1 : 8);
      socket->wait(POLLOUT);
      int failure = 0;
      socklen_t size = sizeof failure;
      ::getsockopt(socket->fd(), SOL_SOCKET, SO_ERROR, &failure, &size);
      if (failure == 0) return socket;
      complaint = std::generic_category().message(failure);
    } catch (const TransportError& error) {
      complaint = error.what();
    }
  }
  throw TransportError{complaint};
}

}  // namespace

// The addresses that were checked are those that are dialled, so a second answer from DNS changes nothing.
Link::Link(const Network& network, Site site, const Upstream* upstream, int client)
    : site_(std::move(site)), upstream_(upstream), proxy_(network.proxy_for(site_)) {
  auto addresses = upstream == nullptr || !proxy_ ? network.resolve(site_.host) : std::vector<std::string>{};
  if (upstream == nullptr) require_public(site_, addresses);
  if (proxy_) addresses = network.resolve(proxy_->site.host);
  socket_ = connect_to_any(network, addresses, proxy_ ? proxy_->site.port : site_.port, client);
  socket_->patience = limits::connect;
  if (site_.is_tls) {
    if (const auto proxy = std::exchange(proxy_, std::nullopt)) open_tunnel(*proxy);
    socket_ = connect_tls(std::move(*socket_), site_.host, upstream != nullptr ? upstream->ca_file : "");
  }
  socket_->patience = limits::silence;
}

void Link::open_tunnel(const OuterProxy& proxy) {
  Headers headers{{{"Host", site_.address()}}};
  if (!proxy.authorization.empty()) headers.all.push_back({"Proxy-Authorization", proxy.authorization});
  socket_->write(format_head("CONNECT " + site_.address() + " HTTP/1.1", headers));
  const auto reply = reader_.read_reply(true).value_or(Head{});
  // What came before the handshake must not pass for the server's own words.
  if (reply.status != 200 || reader_.has_read_ahead())
    throw TransportError{"the host's own proxy answered " + std::to_string(reply.status)};
}

bool Link::can_serve(const Site& site, const Upstream* upstream) const {
  return site == site_ && upstream == upstream_ && has_sent_all_ && keeps_alive_ &&
         reader_.is_at_end_of_message() && !reader_.has_read_ahead() && socket_->is_quiet();
}

void Link::begin(Request request, std::optional<std::uint64_t> length, std::string_view start) {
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
  socket_->write(format_head(request.method + " " + target + " HTTP/1.1", headers), is_chunked_ ? "" : start);
  if (is_chunked_) send(start);
}

void Link::end() {
  if (is_chunked_) socket_->write(last_chunk);
  has_sent_all_ = true;
}

std::optional<Head> Link::read_reply() {
  auto head = reader_.read_reply(wants_only_head_);
  while (head && head->status < 200) {
    if (head->status == 101) throw TransportError{"it switched to another protocol"};
    head = reader_.read_reply(wants_only_head_);
  }
  keeps_alive_ = head && head->keeps_alive;
  return head;
}

std::string secret_header_value(const Credential& credential, const std::string& header) {
  return (header == "authorization" ? "Bearer " : "") + credential.secret->value();
}

Answer ask(const Network& network, const Upstream& upstream, Request request, std::string_view body) {
  request.headers = {{{"User-Agent", "sandboxctl"},
                      {"Content-Type", "application/json"},
                      {"Authorization", secret_header_value(upstream.credential, "authorization")}}};
  Link link{network, request.url.site, &upstream};
  link.begin(std::move(request), body.size(), body);
  link.end();
  const auto reply = link.read_reply();
  if (!reply) throw TransportError{"it closed the connection"};
  return {reply->status, read_whole([&] { return link.read_body(); }, limits::amended_reply)};
}

}  // namespace sandboxctl::gateway
