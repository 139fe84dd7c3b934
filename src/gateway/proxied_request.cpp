#include "gateway/proxied_request.h"

#include <poll.h>

#include "gateway/inflate.h"
#include "gateway/refusal.h"
#include "policy/limits.h"
#include "policy/scrubber.h"

namespace sandboxctl::gateway {
namespace {

// What a scrubber could not read is not passed on.
net::BodySource decoded_body(net::Head& reply, net::BodySource source) {
  const auto coding = lower_case(reply.headers.get("content-encoding"));
  if (coding.empty() || coding == "identity" || reply.length == 0) return source;
  if (coding != "gzip" && coding != "x-gzip" && coding != "deflate")
    throw net::TransportError{"its reply is encoded in a way that cannot be searched for secrets"};
  reply.headers.erase("content-encoding");
  reply.length.reset();
  return inflated(std::move(source));
}

// Other statuses are the caller's own doing.
bool is_outage(int status) { return status >= 500 || status == 429 || (status >= 401 && status <= 403); }

bool has_hung_up(int socket) {
  pollfd state{socket, POLLRDHUP, 0};
  return ::poll(&state, 1, 0) != 0;
}

}  // namespace

policy::Request ProxiedRequest::parse_request() {
  const auto& tunnel = client_.tunnel;
  const bool is_path = head_.target.starts_with('/');
  if (is_path && !tunnel) fail(ErrorCode::invalid_argument, "this is a proxy: send a whole URL, or CONNECT");
  policy::Request request{head_.method,
                          is_path ? net::locate(*tunnel, head_.target) : net::parse_url(head_.target),
                          head_.headers};
  subject_ = request.method + " " + request.url.text();
  const auto& site = request.url.site;
  const auto hosts = request.headers.count("host");
  if ((tunnel && site != *tunnel) || hosts > 1 || (hosts == 0 && head_.supports_chunked) ||
      (hosts == 1 && net::parse_site(request.headers.get("host"), site.is_tls) != site))
    policy::deny("CONNECT, the URL and the one Host header must all name the same host and port");
  if (request.only_reads() && head_.length != 0) policy::deny("a " + request.method + " may have no body");
  if (lower_case(request.headers.get("upgrade")) == "websocket")
    policy::deny("the gateway carries no WebSocket");
  net::drop_hop_headers(request.headers);
  return request;
}

bool ProxiedRequest::run(net::Head head) {
  head_ = std::move(head);
  subject_ = head_.method + " " + (client_.tunnel ? client_.tunnel->text() : "") + head_.target;
  awaits_continue_ = lower_case(head_.headers.get("expect")) == "100-continue" && head_.length != 0;
  permit_ = gateway_.matcher.route(parse_request());
  if (permit_.is_signed_link) subject_.resize(std::min(subject_.find('?'), subject_.size()));
  try {
    if (const auto inspect = std::exchange(permit_.inspect, {})) inspect(permit_, *this);
    if (head_.length > permit_.max_body)
      fail(ErrorCode::limit_exceeded, "the body is over " + format_size(permit_.max_body));
    add_secret();
    return relay(fetch_reply());
  } catch (const net::TransportError& error) {
    const auto host = permit_.request.url.site.host;
    fail(ErrorCode::io_error, "the exchange with " + host + " failed: " + error.what());
  }
}

std::string_view ProxiedRequest::read_some() {
  if (std::exchange(awaits_continue_, false)) client_.socket->write("HTTP/1.1 100 Continue\r\n\r\n");
  const auto piece = client_.reader.read_body();
  body_read_ += piece.size();
  if (body_read_ > permit_.max_body)
    fail(ErrorCode::limit_exceeded, "the body is over " + format_size(permit_.max_body));
  return piece;
}

std::string ProxiedRequest::read_all(std::size_t maximum) {
  if (head_.length > maximum) fail(ErrorCode::limit_exceeded, "the body is over " + format_size(maximum));
  const auto counted = [this] {
    const auto piece = read_some();
    held_bytes_ += piece.size();
    gateway_.held_bytes += piece.size();
    if (gateway_.held_bytes > policy::limits::held_bodies)
      fail(ErrorCode::resource_exhausted, "too many large requests are under way; try again");
    return piece;
  };
  return net::read_whole(counted, maximum);
}

std::string ProxiedRequest::ask(const policy::Upstream& upstream, const policy::Request& request,
                                std::string_view body) {
  auto answer = gateway::ask(gateway_.network, upstream, request, body);
  if (answer.status == 401) upstream.credential.secret->expire();
  if (answer.status == 404) return "{}";
  if (answer.status != 200)
    throw net::TransportError{"it answered a lookup with " + std::to_string(answer.status)};
  return std::move(answer.body);
}

void ProxiedRequest::add_secret() {
  auto& headers = permit_.request.headers;
  is_scrubbed_ = gateway_.matcher.receives_secrets(permit_.request.url.site);
  // Neither compression nor a range may cut a secret up.
  if (is_scrubbed_ || permit_.amend_reply) {
    headers.set("accept-encoding", "identity");
    headers.erase("range");
  }
  if (permit_.upstream == nullptr || !permit_.upstream->credential.secret) return;
  const auto& credential = permit_.upstream->credential;
  const auto& header = permit_.secret_header;
  has_secret_ = !header.empty() || gateway_.matcher.placeholders.swap(headers, credential);
  if (!header.empty()) headers.set(header, secret_header_value(credential, header));
}

// Gives whether the connection has been used before.
bool ProxiedRequest::connect() {
  const auto& site = permit_.request.url.site;
  auto& connection = client_.connection;
  if (connection && connection->can_serve(site, permit_.upstream)) return true;
  connection.reset();
  connection =
      std::make_unique<UpstreamConnection>(gateway_.network, site, permit_.upstream, client_.socket->fd());
  return false;
}

// A server may reply and close before it has read all of the body.
void ProxiedRequest::send_request() {
  auto& connection = *client_.connection;
  const auto sent = [](const auto& step) {
    try {
      step();
      return true;
    } catch (const net::TransportError&) {
      return false;
    }
  };
  const auto length = client_.reader.is_at_end_of_message() ? permit_.body.size() : head_.length;
  if (!sent([&] { connection.begin(permit_.request, length, permit_.body); })) return;
  for (auto piece = read_some(); !piece.empty(); piece = read_some()) {
    if (!sent([&] { connection.send(piece); })) return;
  }
  sent([&] { connection.end(); });
}

net::Head ProxiedRequest::fetch_reply() {
  const bool is_reused = connect();
  if (permit_.charge) permit_.charge();
  gateway_.audit.add({.event = "allowed", .subject = subject_, .rule = permit_.rule});
  is_allowed_ = true;
  send_request();
  std::optional<net::Head> reply;
  // The server may have closed an idle connection just as it was used again.
  const bool may_retry = is_reused && permit_.request.only_reads();
  try {
    reply = client_.connection->read_reply();
  } catch (const net::TransportError&) {
    if (!may_retry) throw;
  }
  if (!reply && may_retry) {
    connect();
    send_request();
    reply = client_.connection->read_reply();
  }
  if (!reply) throw net::TransportError{"it closed the connection"};
  if (reply->status == 401 && has_secret_) permit_.upstream->credential.secret->expire();
  if (permit_.rule == policy::inference_rule && is_outage(reply->status)) {
    gateway_.audit.try_to_add({.event = "failed",
                               .subject = subject_,
                               .rule = policy::inference_rule,
                               .reason = "the model's server answered " + std::to_string(reply->status)});
  }
  if (permit_.amend_headers) permit_.amend_headers(reply->headers);
  if (reply->status / 100 == 3 && permit_.on_redirect) permit_.on_redirect(reply->headers.get("location"));
  return std::move(*reply);
}

bool ProxiedRequest::relay(net::Head reply) {
  policy::Scrubber scrubber{is_scrubbed_ ? gateway_.matcher.rules.known_secret_values()
                                         : std::vector<std::string>{}};
  net::BodySource source = [this] { return client_.connection->read_body(); };
  if (is_scrubbed_) source = decoded_body(reply, std::move(source));
  auto& headers = reply.headers;
  std::string amended;
  if (permit_.amend_reply && reply.status == 200 && reply.length != 0) {
    amended = permit_.amend_reply(net::read_whole(source, policy::limits::amended_reply));
    reply.length = amended.size();
    source = [left = std::string_view{amended}]() mutable { return std::exchange(left, {}); };
  }

  net::drop_hop_headers(headers);
  const bool is_chunked = !reply.length && head_.supports_chunked;
  const bool goes_on = head_.keeps_alive && client_.reader.is_at_end_of_message();
  // The reply to a HEAD keeps the length that it states.
  if (reply.length != 0) headers.erase("content-length");
  if (const auto length = reply.length.value_or(0); length > 0)
    headers.all.push_back({"Content-Length", std::to_string(length)});
  if (reply.length == 0 && headers.count("content-length") == 0 && head_.method != "HEAD" &&
      reply.status != 204 && reply.status != 304)
    headers.all.push_back({"Content-Length", "0"});
  if (is_chunked) headers.all.push_back({"Transfer-Encoding", "chunked"});
  if (!goes_on) headers.all.push_back({"Connection", "close"});
  has_replied_ = true;
  client_.socket->write(scrubber.scrub(
      net::format_head("HTTP/1.1 " + std::to_string(reply.status) + " " + reply.reason, headers)));
  for (auto piece = source(); !piece.empty(); piece = source())
    net::write_piece(*client_.socket, scrubber.feed(piece), is_chunked);
  net::write_piece(*client_.socket, scrubber.finish(), is_chunked);
  if (is_chunked) client_.socket->write(net::last_chunk);
  if (!goes_on) discard_body();
  return goes_on;
}

// Most clients read nothing until they have sent it all. Gives whether its end was reached.
bool ProxiedRequest::discard_body() try {
  if (head_.method.empty() || awaits_continue_) return false;
  permit_.max_body = policy::limits::push_bytes;
  while (!read_some().empty()) continue;
  return true;
} catch (const Error&) {
  return false;
}

bool ProxiedRequest::refuse(const Error& error) {
  const bool is_failure = is_allowed_ || !is_the_clients_fault(error);
  const bool is_model_down = permit_.rule == policy::inference_rule && error.code() == ErrorCode::io_error &&
                             !has_hung_up(client_.socket->fd());
  gateway_.audit.try_to_add({.event = is_failure ? "failed" : "denied",
                             .subject = subject_,
                             .rule = is_model_down ? policy::inference_rule : error.hint(),
                             .reason = error.what()});
  if (has_replied_) throw net::TransportError{error.what()};
  // A request that was cut short must not look whole to the server.
  if (is_allowed_) client_.connection.reset();
  const bool is_too_large =
      error.code() == ErrorCode::limit_exceeded && head_.length > policy::limits::push_bytes;
  const bool goes_on = !is_too_large && discard_body() && head_.keeps_alive;
  const policy::Scrubber scrubber{gateway_.matcher.rules.known_secret_values()};
  client_.socket->write(scrubber.scrub(refusal(error, head_, goes_on)));
  return goes_on;
}

}  // namespace sandboxctl::gateway
