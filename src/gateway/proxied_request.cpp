#include "gateway/proxied_request.h"

#include "gateway/reply_body.h"
#include "gateway/websocket_scrubber.h"

namespace sandboxctl::gateway {
namespace {

using async::Task;

// A rule reads the start of the body from memory, in a thread, so that it may block on a lookup.
class BodyInspection final : public policy::Inspection {
 public:
  BodyInspection(const net::Network& network, std::string_view start, bool is_whole, std::stop_token stop)
      : unread(start), network_(network), is_whole_(is_whole), stop_(std::move(stop)) {}

  std::string_view read_some() override { return std::exchange(unread, {}); }

  std::string read_all(std::size_t maximum) override {
    if (!is_whole_ || unread.size() > maximum)
      fail(ErrorCode::limit_exceeded, "the body is over " + format_size(maximum));
    return std::string{read_some()};
  }

  std::string ask(const policy::Upstream& upstream, const policy::Request& request,
                  std::string_view body) override {
    auto answer = gateway::ask(network_, upstream, request, body, stop_);
    if (answer.status == 401) upstream.credential.secret->expire();
    if (answer.status == 404) return "{}";
    if (answer.status != 200)
      throw net::TransportError{"it answered a lookup with " + std::to_string(answer.status)};
    return std::move(answer.body);
  }

  std::string_view unread;

 private:
  const net::Network& network_;
  bool is_whole_;
  std::stop_token stop_;
};

Task<policy::Permit> inspected(const net::Network& network, policy::Permit permit, std::string start,
                               bool is_whole) {
  return async::from_thread<policy::Permit>([&network, permit = std::move(permit), start = std::move(start),
                                             is_whole](const std::stop_token& stop) mutable {
    BodyInspection inspection{network, start, is_whole, stop};
    std::exchange(permit.inspect, {})(permit, inspection);
    permit.body += inspection.unread;
    return std::move(permit);
  });
}

struct SecretValue {
  std::string text;
  std::map<std::string, std::string> headers;
};

Task<SecretValue> read_in_thread(std::shared_ptr<policy::Secret> secret) {
  return async::from_thread<SecretValue>([secret = std::move(secret)](const std::stop_token& /*stop*/) {
    SecretValue value{secret->value(), {}};
    if (const auto& login = secret->source.login)
      value.headers = read_tokens(*login).value_or(policy::Tokens{}).headers;
    return value;
  });
}

// Other statuses are the caller's own doing.
bool is_outage(int status) { return status >= 500 || status == 429 || (status >= 401 && status <= 403); }

// HTTP/2 has its names in lower case, and some servers of HTTP/1.1 look only for the usual spelling.
void capitalise_names(net::Headers& headers) {
  for (auto& header : headers.all) {
    bool starts_word = true;
    for (auto& letter : header.name) {
      if (starts_word) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
      starts_word = letter == '-';
    }
  }
}

}  // namespace

ProxiedRequest::ProxiedRequest(RequestContext& context, Exchange& client)
    : context_(context), gateway_(context.gateway), client_(client) {}

ProxiedRequest::~ProxiedRequest() {
  const auto usage = usage_ ? usage_->finish() : policy::Usage{};
  if (usage_ && model_call_) model_call_->end(usage);
  if (usage.tells_of_outage) {
    gateway_.audit.try_to_add({.event = "failed",
                               .subject = subject_,
                               .rule = policy::inference_rule,
                               .reason = "the model's server failed during its reply"});
  }
  if (usage.input_tokens + usage.output_tokens == 0) return;
  gateway_.audit.try_to_add({.event = "usage",
                             .subject = usage.model,
                             .input_tokens = usage.input_tokens,
                             .output_tokens = usage.output_tokens});
}

policy::Request ProxiedRequest::parse_request() {
  auto tunnel = context_.tunnel;
  const bool is_path = head_.target.starts_with('/');
  if (is_path && !tunnel && gateway_.model_observer != nullptr) {
    tunnel = net::Site{.host = policy::inference_host};
    head_.headers.set("host", policy::inference_host);
  }
  if (is_path && !tunnel) fail(ErrorCode::invalid_argument, "this is a proxy: send a whole URL, or CONNECT");
  if (head_.method == policy::websocket_method || head_.method == "CONNECT")
    fail(ErrorCode::invalid_argument, head_.method + " cannot be used here");
  policy::Request request{head_.method,
                          is_path ? net::locate(*tunnel, head_.target) : net::parse_url(head_.target),
                          head_.headers};
  if (request.only_reads() && head_.length != 0) policy::deny("a " + request.method + " may have no body");
  if (request.method == "GET" && lower_case(request.headers.get("upgrade")) == "websocket")
    request.method = policy::websocket_method;
  subject_ = request.method + " " + request.url.text();
  const auto& site = request.url.site;
  const auto hosts = request.headers.count("host");
  if ((tunnel && site != *tunnel) || hosts > 1 || (hosts == 0 && head_.supports_chunked) ||
      (hosts == 1 && net::parse_site(request.headers.get("host"), site.is_tls) != site))
    policy::deny("CONNECT, the URL and the one Host header must all name the same host and port");
  net::drop_hop_headers(request.headers);
  request.headers.erase("http2-settings");
  if (client_.upgradable_stream() == nullptr) capitalise_names(request.headers);
  monitor_.site = site;
  if (request.method == policy::websocket_method || is_grpc(request.headers))
    monitor_.silence = policy::limits::duplex_silence;
  return request;
}

Task<> ProxiedRequest::run(net::Head head) {
  head_ = std::move(head);
  subject_ = head_.method + " " + (context_.tunnel ? context_.tunnel->text() : "") + head_.target;
  awaits_continue_ = lower_case(head_.headers.get("expect")) == "100-continue" && head_.length != 0;
  std::optional<Task<>> refusal;
  try {
    co_await async::race(forward(), monitor_.run());
  } catch (const Error& error) {
    refusal.emplace(refuse(error));
  } catch (const net::TransportError& error) {
    refusal.emplace(
        refuse({ErrorCode::io_error,
                "the exchange with " + permit_.request.url.site.host + " failed: " + error.what(), ""}));
  }
  monitor_.site.reset();
  monitor_.silence = gateway_.silence;
  monitor_.note_activity();
  if (refusal) co_await async::race(std::move(*refusal), monitor_.run());
}

Task<> ProxiedRequest::forward() {
  if (open_request_.total() > policy::limits::open_requests)
    fail(ErrorCode::resource_exhausted, "too many requests are under way; try again");
  permit_ = gateway_.matcher.route(parse_request());
  if (permit_.is_signed_link) subject_.resize(std::min(subject_.find('?'), subject_.size()));
  if (const auto& answer = permit_.answer) {
    gateway_.audit.add({.event = "answered", .subject = subject_, .rule = permit_.rule});
    co_return co_await send_own(own_reply(head_, answer->status, answer->body));
  }
  if (head_.length > permit_.max_body)
    fail(ErrorCode::limit_exceeded, "the body is over " + format_size(permit_.max_body));
  if (permit_.inspect) co_await inspect_body();
  co_await add_secret();
  co_await call_server();
  if (client_.has_read_all() || head_.length == 0) {
    co_await fetch_reply();
  } else {
    co_await async::race(send_rest_of_body(), fetch_reply());
  }
  // Most clients read nothing until they have sent it all.
  call_.reset();
  if (client_.upgradable_stream() != nullptr) co_await discard_request_body();
}

Task<std::string_view> ProxiedRequest::read_request_body() {
  if (std::exchange(awaits_continue_, false)) {
    net::Head go_on{.status = 100};
    co_await client_.write_head(std::move(go_on), {});
  }
  const auto piece = co_await client_.read_body();
  monitor_.note_activity();
  body_read_ += piece.size();
  if (body_read_ > permit_.max_body)
    fail(ErrorCode::limit_exceeded, "the body is over " + format_size(permit_.max_body));
  co_return piece;
}

Task<> ProxiedRequest::discard_request_body() {
  if (head_.method.empty() || awaits_continue_ || head_.length > policy::limits::push_bytes) co_return;
  permit_.max_body = policy::limits::push_bytes;
  try {
    while (!client_.has_read_all()) co_await read_request_body();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the connection is then closed
  }
}

Task<> ProxiedRequest::inspect_body() {
  std::string start;
  waits_for_client_ = true;
  while (start.size() <= permit_.inspected_bytes && !client_.has_read_all()) {
    const auto piece = co_await read_request_body();
    held_.set(start.append(piece).size());
    if (held_.total() > policy::limits::held_bodies)
      fail(ErrorCode::resource_exhausted, "too many large requests are under way; try again");
  }
  // Reading the end frees the connection's buffer.
  if (client_.has_read_all()) co_await client_.read_body();
  waits_for_client_ = false;
  permit_ = co_await inspected(gateway_.network, permit_, std::move(start), client_.has_read_all());
}

Task<> ProxiedRequest::add_secret() {
  auto& headers = permit_.request.headers;
  const bool is_scrubbed = gateway_.matcher.receives_secrets(permit_.request.url.site);
  // Neither compression nor a range may cut a secret up.
  if (is_scrubbed || permit_.amend_reply) {
    headers.set("accept-encoding", "identity");
    for (const auto* name : {"range", "sec-websocket-extensions", "grpc-accept-encoding"})
      headers.erase(name);
  }
  const auto& header = permit_.secret_header;
  const auto* const credential = permit_.upstream != nullptr ? &permit_.upstream->credential : nullptr;
  if (credential == nullptr || !credential->secret ||
      (header.empty() && !policy::Placeholders::are_in(headers)))
    co_return;
  SecretValue secret{credential->secret->cached_value().value_or(""), {}};
  if (secret.text.empty()) secret = co_await read_in_thread(credential->secret);
  if (header.empty()) gateway_.matcher.placeholders.swap(headers, *credential, secret.text);
  if (!header.empty()) headers.set(header, secret_header_value(secret.text, header));
  for (const auto& [name, value] : secret.headers) headers.set(name, value);
  sent_secret_ = std::move(secret.text);
}

void ProxiedRequest::show_to_observer() {
  if (gateway_.model_observer == nullptr || !permit_.reports_usage) return;
  model_call_ = gateway_.model_observer->begin(permit_.body);
  if (model_call_ && permit_.request.url.path.ends_with("/completions") &&
      policy::ask_for_usage(permit_.body))
    usage_filter_.emplace();
}

Task<> ProxiedRequest::call_server() {
  const auto& request = permit_.request;
  // Without TLS a server cannot say that it speaks HTTP/2, but gRPC has no other way.
  const bool wants_http2 =
      client_.upgradable_stream() == nullptr && (request.url.site.is_tls || is_grpc(request.headers));
  const auto newest = wants_http2 ? tls::Protocol::http2 : tls::Protocol::http1;
  call_.reset();
  call_ = co_await context_.upstreams.open(request.url.site, permit_.upstream, newest);
  if (!is_allowed_) {
    if (monitor_.site) gateway_.matcher.refuse_if_denied(*monitor_.site);
    if (permit_.charge) permit_.charge();
    show_to_observer();
    gateway_.audit.add({.event = "allowed", .subject = subject_, .rule = permit_.rule});
    is_allowed_ = true;
  }
  const bool is_whole = client_.has_read_all() || head_.length == 0;
  const auto length = is_whole ? permit_.body.size() : head_.length;
  try {
    co_await call_->begin(request, length, permit_.body);
    if (is_whole) co_await call_->exchange().end(client_.trailers());
  } catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): a server may reply and close before
                                          // the end
  }
}

Task<> ProxiedRequest::send_rest_of_body() {
  for (bool goes_on = true; goes_on;) {
    const auto piece = co_await read_request_body();
    goes_on = !piece.empty();
    try {
      if (goes_on) co_await call_->exchange().write_body(piece);
      if (!goes_on) co_await call_->exchange().end({});
    } catch (const net::TransportError&) {
      goes_on = false;
    }
  }
  co_await async::forever();
}

Task<> ProxiedRequest::await_reply() {
  // The server may have closed an idle connection just as it was used again.
  const bool may_retry = call_->is_reused && permit_.request.only_reads();
  reply_.reset();
  try {
    reply_ = co_await call_->exchange().read_head();
  } catch (const net::TransportError&) {
    if (!may_retry) throw;
  }
  if (!reply_ && may_retry) {
    co_await call_server();
    reply_ = co_await call_->exchange().read_head();
  }
  if (!reply_) throw net::TransportError{"it closed the connection"};
}

Task<> ProxiedRequest::fetch_reply() {
  co_await await_reply();
  const auto is_refused = [this] { return reply_ && reply_->status == 401 && !sent_secret_.empty(); };
  // Another user of a login may have refreshed it just now, which can end the old token.
  if (is_refused() && permit_.upstream->credential.secret->source.login &&
      permit_.rule == policy::inference_rule) {
    const auto refused = sent_secret_;
    co_await add_secret();
    if (sent_secret_ != refused) co_await call_server();
    if (sent_secret_ != refused) co_await await_reply();
  }
  if (is_refused()) permit_.upstream->credential.secret->expire();
  co_await relay_reply();
}

void ProxiedRequest::scrub(net::Headers& headers) const {
  for (auto& [name, value] : headers.all) {
    if (!scrubber_) return;
    name = scrubber_->scrub(std::move(name));
    value = scrubber_->scrub(std::move(value));
  }
}

void ProxiedRequest::count_usage(bool is_event_stream) {
  usage_.emplace(is_event_stream, [this](std::string_view document) {
    if (model_call_) model_call_->read(document);
  });
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): await_reply() has thrown unless there is a reply
Task<> ProxiedRequest::relay_reply() {
  auto& reply = *reply_;
  monitor_.note_activity();
  if (permit_.rule == policy::inference_rule && is_outage(reply.status)) {
    gateway_.audit.try_to_add({.event = "failed",
                               .subject = subject_,
                               .rule = policy::inference_rule,
                               .reason = "the model's server answered " + std::to_string(reply.status)});
  }
  if (permit_.amend_headers) permit_.amend_headers(reply.headers);
  if (reply.status / 100 == 3 && permit_.on_redirect) permit_.on_redirect(reply.headers.get("location"));
  if (permit_.reports_usage && reply.status == 200)
    count_usage(!contains(reply.headers.get("content-type"), "json"));
  if (gateway_.matcher.receives_secrets(permit_.request.url.site)) {
    reply.reason = scrubber_.emplace(gateway_.matcher.rules.known_secret_values()).scrub(reply.reason);
    scrub(reply.headers);
  }
  // A stream may last long, and needs none of these.
  std::string{}.swap(permit_.body);
  permit_.request.headers = {};
  held_.set(0);
  return reply.status == 101 ? relay_websocket() : relay_body();
}

Task<> ProxiedRequest::relay_body() {
  auto& reply = *reply_;
  ReplyBody body{call_->exchange(), reply, scrubber_ ? &*scrubber_ : nullptr};
  std::string amended;
  if (permit_.amend_reply && reply.status == 200 && reply.length != 0) {
    amended = co_await read_whole(body, policy::limits::amended_reply);
    amended = permit_.amend_reply(amended);
    reply.length = amended.size();
  }
  if (usage_filter_) reply.length.reset();
  net::drop_hop_headers(reply.headers);
  has_replied_ = waits_for_client_ = true;
  co_await client_.write_head(std::move(reply), amended);
  while (true) {
    waits_for_client_ = false;
    const auto piece = co_await body.read_body();
    monitor_.note_activity();
    waits_for_client_ = true;
    if (usage_) usage_->feed(piece);
    if (usage_filter_) amended = usage_filter_->feed(piece);
    const auto passed = usage_filter_ ? std::string_view{amended} : piece;
    if (!passed.empty()) co_await client_.write_body(passed);
    if (piece.empty()) break;
  }
  auto trailers = call_->exchange().trailers();
  scrub(trailers);
  co_await client_.end(std::move(trailers));
}

Task<> ProxiedRequest::relay_websocket() {
  auto& reply = *reply_;
  if (permit_.request.method != policy::websocket_method ||
      lower_case(reply.headers.get("upgrade")) != "websocket")
    throw net::TransportError{"it switched to another protocol"};
  auto& client = *client_.upgradable_stream();
  auto& server = *call_->exchange().upgradable_stream();
  has_replied_ = true;
  co_await client_.write_head(std::move(reply), {});
  const std::function<void()> on_bytes = [this] { monitor_.note_activity(); };
  auto inward = scrubber_ ? scrub_websocket(server, client) : copy_stream(server, client, on_bytes);
  co_await async::both(copy_stream(client, server, on_bytes), std::move(inward));
}

Task<> ProxiedRequest::scrub_websocket(async::Stream& server, async::Stream& client) {
  WebSocketScrubber frames{*scrubber_};
  while (true) {
    const auto bytes = co_await server.read();
    if (bytes.empty()) break;
    monitor_.note_activity();
    const auto scrubbed = frames.feed(bytes);
    co_await client.write(scrubbed);
  }
  co_await client.finish();
}
// NOLINTEND(bugprone-unchecked-optional-access)

// A gRPC client may send nothing more until it has a reply.
Task<> ProxiedRequest::send_own(OwnReply reply) {
  if (!is_grpc(head_.headers)) co_await discard_request_body();
  has_replied_ = true;
  co_await client_.write_head(std::move(reply.head), reply.body);
  co_await client_.end({});
}

// This is no coroutine, since `error` does not outlast the call.
Task<> ProxiedRequest::refuse(const Error& error) {
  if (permit_.rule == policy::inference_rule && error.code() == ErrorCode::io_error && !waits_for_client_) {
    gateway_.audit.try_to_add(
        {.event = "failed", .subject = subject_, .rule = policy::inference_rule, .reason = error.what()});
  } else {
    gateway_.log_refusal(is_allowed_ || !is_the_clients_fault(error) ? "failed" : "denied", subject_, error);
  }
  if (has_replied_) throw net::TransportError{error.what()};
  // A request that was cut short must not look whole to the server.
  call_.reset();
  const policy::Scrubber scrubber{gateway_.matcher.rules.known_secret_values()};
  return send_own(refusal(error, scrubber.scrub(error.what()), head_));
}

}  // namespace sandboxctl::gateway
