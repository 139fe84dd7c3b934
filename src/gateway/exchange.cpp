#include "gateway/exchange.h"

#include "gateway/io/inflate.h"
#include "gateway/refusal.h"
#include "gateway/scrubber.h"

namespace sandboxctl::gateway {
namespace {

// What a scrubber could not read is not passed on.
BodySource decoded_body(Head& reply, BodySource source) {
  const auto coding = lower_case(reply.headers.get("content-encoding"));
  if (coding.empty() || coding == "identity" || reply.length == 0) return source;
  if (coding != "gzip" && coding != "x-gzip" && coding != "deflate")
    throw TransportError{"its reply is encoded in a way that cannot be searched for secrets"};
  reply.headers.erase("content-encoding");
  reply.length.reset();
  return inflated(std::move(source));
}

}  // namespace

Request Exchange::understand() {
  const auto& tunnel = client_.tunnel;
  const bool is_path = head_.target.starts_with('/');
  if (is_path && !tunnel) fail(ErrorCode::invalid_argument, "this is a proxy: send a whole URL, or CONNECT");
  Request request{head_.method, is_path ? locate(*tunnel, head_.target) : parse_url(head_.target),
                  head_.headers};
  subject_ = request.method + " " + request.url.text();
  const auto& site = request.url.site;
  const auto hosts = request.headers.count("host");
  if ((tunnel && site != *tunnel) || hosts > 1 || (hosts == 0 && head_.knows_chunks) ||
      (hosts == 1 && parse_site(request.headers.get("host"), site.is_tls) != site))
    deny("CONNECT, the URL and the one Host header must all name the same host and port");
  if (request.only_reads() && head_.length != 0) deny("a " + request.method + " may have no body");
  if (lower_case(request.headers.get("upgrade")) == "websocket") deny("the gateway carries no WebSocket");
  drop_hop_headers(request.headers);
  return request;
}

bool Exchange::run(Head head) {
  head_ = std::move(head);
  subject_ = head_.method + " " + (client_.tunnel ? client_.tunnel->text() : "") + head_.target;
  awaits_continue_ = lower_case(head_.headers.get("expect")) == "100-continue" && head_.length != 0;
  passage_ = gateway_.judge.route(understand());
  if (passage_.is_signed_link) subject_.resize(std::min(subject_.find('?'), subject_.size()));
  try {
    if (const auto inspect = std::exchange(passage_.inspect, {})) inspect(passage_, *this);
    if (head_.length > passage_.most_body)
      fail(ErrorCode::limit_exceeded, "the body is over " + format_size(passage_.most_body));
    add_secret();
    return relay(fetch_reply());
  } catch (const TransportError& error) {
    const auto host = passage_.request.url.site.host;
    fail(ErrorCode::io_error, "the exchange with " + host + " failed: " + error.what());
  }
}

std::string_view Exchange::read_some() {
  if (std::exchange(awaits_continue_, false)) client_.socket->write("HTTP/1.1 100 Continue\r\n\r\n");
  const auto piece = client_.reader.read_body();
  body_read_ += piece.size();
  if (body_read_ > passage_.most_body)
    fail(ErrorCode::limit_exceeded, "the body is over " + format_size(passage_.most_body));
  return piece;
}

std::string Exchange::read_all(std::size_t most) {
  if (head_.length > most) fail(ErrorCode::limit_exceeded, "the body is over " + format_size(most));
  const auto counted = [this] {
    const auto piece = read_some();
    held_bytes_ += piece.size();
    gateway_.held_bytes += piece.size();
    if (gateway_.held_bytes > limits::held_bodies)
      fail(ErrorCode::resource_exhausted, "too many large requests are under way; try again");
    return piece;
  };
  return read_whole(counted, most);
}

std::string Exchange::ask(const Upstream& upstream, const Request& request, std::string_view body) {
  auto answer = gateway::ask(gateway_.network, upstream, request, body);
  if (answer.status == 401) upstream.credential.secret->expire();
  if (answer.status == 404) return "{}";
  if (answer.status != 200)
    throw TransportError{"it answered a lookup with " + std::to_string(answer.status)};
  return std::move(answer.body);
}

void Exchange::add_secret() {
  auto& headers = passage_.request.headers;
  is_scrubbed_ = gateway_.judge.is_told_secrets(passage_.request.url.site);
  // Neither compression nor a range may cut a secret up.
  if (is_scrubbed_ || passage_.amend_reply) {
    headers.set("accept-encoding", "identity");
    headers.erase("range");
  }
  if (passage_.upstream == nullptr || !passage_.upstream->credential.secret) return;
  const auto& credential = passage_.upstream->credential;
  const auto& header = passage_.secret_header;
  has_secret_ = !header.empty() || gateway_.judge.placeholders.swap(headers, credential);
  if (!header.empty()) headers.set(header, secret_header_value(credential, header));
}

// Gives whether the connection has been used before.
bool Exchange::connect() {
  const auto& site = passage_.request.url.site;
  auto& link = client_.link;
  if (link && link->can_serve(site, passage_.upstream)) return true;
  link.reset();
  link = std::make_unique<Link>(gateway_.network, site, passage_.upstream, client_.socket->fd());
  return false;
}

// A server may reply and close before it has read all of the body.
void Exchange::send_request() {
  auto& link = *client_.link;
  const auto sent = [](const auto& step) {
    try {
      step();
      return true;
    } catch (const TransportError&) {
      return false;
    }
  };
  const auto length = client_.reader.is_at_end_of_message() ? passage_.body.size() : head_.length;
  if (!sent([&] { link.begin(passage_.request, length, passage_.body); })) return;
  for (auto piece = read_some(); !piece.empty(); piece = read_some()) {
    if (!sent([&] { link.send(piece); })) return;
  }
  sent([&] { link.end(); });
}

Head Exchange::fetch_reply() {
  const bool is_reused = connect();
  if (passage_.charge) passage_.charge();
  gateway_.audit.add({.event = "allowed", .subject = subject_, .rule = passage_.rule});
  is_allowed_ = true;
  send_request();
  std::optional<Head> reply;
  // The server may have closed an idle connection just as it was used again.
  const bool may_retry = is_reused && passage_.request.only_reads();
  try {
    reply = client_.link->read_reply();
  } catch (const TransportError&) {
    if (!may_retry) throw;
  }
  if (!reply && may_retry) {
    connect();
    send_request();
    reply = client_.link->read_reply();
  }
  if (!reply) throw TransportError{"it closed the connection"};
  if (reply->status == 401 && has_secret_) passage_.upstream->credential.secret->expire();
  if (reply->status / 100 == 3 && passage_.on_redirect) passage_.on_redirect(reply->headers.get("location"));
  return std::move(*reply);
}

bool Exchange::relay(Head reply) {
  Scrubber scrubber{is_scrubbed_ ? gateway_.judge.rules.known_secret_values() : std::vector<std::string>{}};
  BodySource source = [this] { return client_.link->read_body(); };
  if (is_scrubbed_) source = decoded_body(reply, std::move(source));
  auto& headers = reply.headers;
  std::string amended;
  if (passage_.amend_reply && reply.status == 200 && reply.length != 0) {
    amended = passage_.amend_reply(read_whole(source, limits::amended_reply));
    reply.length = amended.size();
    source = [left = std::string_view{amended}]() mutable { return std::exchange(left, {}); };
  }

  drop_hop_headers(headers);
  const bool is_chunked = !reply.length && head_.knows_chunks;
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
  client_.socket->write(
      scrubber.scrub(format_head("HTTP/1.1 " + std::to_string(reply.status) + " " + reply.reason, headers)));
  for (auto piece = source(); !piece.empty(); piece = source())
    write_piece(*client_.socket, scrubber.feed(piece), is_chunked);
  write_piece(*client_.socket, scrubber.finish(), is_chunked);
  if (is_chunked) client_.socket->write(last_chunk);
  if (!goes_on) discard_body();
  return goes_on;
}

// Most clients read nothing until they have sent it all. Gives whether its end was reached.
bool Exchange::discard_body() try {
  if (head_.method.empty() || awaits_continue_) return false;
  passage_.most_body = limits::push_bytes;
  while (!read_some().empty()) continue;
  return true;
} catch (const Error&) {
  return false;
}

bool Exchange::refuse(const Error& error) {
  const bool is_failure = is_allowed_ || !is_the_clients_fault(error);
  gateway_.audit.try_to_add({.event = is_failure ? "failed" : "denied",
                             .subject = subject_,
                             .rule = error.hint(),
                             .reason = error.what()});
  if (has_replied_) throw TransportError{error.what()};
  // A request that was cut short must not look whole to the server.
  if (is_allowed_) client_.link.reset();
  const bool is_too_large = error.code() == ErrorCode::limit_exceeded && head_.length > limits::push_bytes;
  const bool goes_on = !is_too_large && discard_body() && head_.keeps_alive;
  const Scrubber scrubber{gateway_.judge.rules.known_secret_values()};
  client_.socket->write(scrubber.scrub(refusal(error, head_, goes_on)));
  return goes_on;
}

}  // namespace sandboxctl::gateway
