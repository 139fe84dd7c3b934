#include "serve/call.h"

#include "serve/limits.h"

namespace sandboxctl::serve {
namespace {

int http_status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::unsupported:
    case ErrorCode::mount_refused:
    case ErrorCode::is_a_directory:
    case ErrorCode::not_a_directory:
      return 400;
    case ErrorCode::unauthorized:
    case ErrorCode::unknown_user:
      return 401;
    case ErrorCode::permission_denied:
      return 403;
    case ErrorCode::not_found:
    case ErrorCode::no_such_process:
    case ErrorCode::sandbox_not_found:
    case ErrorCode::image_not_found:
      return 404;
    case ErrorCode::conflict:
    case ErrorCode::name_in_use:
    case ErrorCode::unsaved_work:
    case ErrorCode::not_empty:
      return 409;
    case ErrorCode::limit_exceeded:
      return 413;
    case ErrorCode::resource_exhausted:
      return 429;
    case ErrorCode::sandbox_dead:
    case ErrorCode::not_ready:
    case ErrorCode::protocol_error:
      return 502;
    case ErrorCode::engine_unreachable:
      return 503;
    case ErrorCode::no_space:
      return 507;
    default:
      return 500;
  }
}

}  // namespace

std::string message_of(const Error& error) {
  return printable(error.what() + std::string{*error.hint() == '\0' ? "" : "; "} + error.hint());
}

Json error_json(const Error& error) {
  return {{"code", http_status_of(error.code())}, {"message", message_of(error)}};
}

Reply error_reply(const Error& error) {
  auto reply = json_reply(error_json(error), http_status_of(error.code()));
  reply.headers.set("should-retry", error.code() == ErrorCode::engine_unreachable ? "true" : "false");
  return reply;
}

net::Headers guarding_headers(const std::string& content_type) {
  net::Headers headers{{{"content-security-policy", "default-src 'none'; frame-ancestors 'none'; sandbox"},
                        {"x-content-type-options", "nosniff"},
                        {"cross-origin-resource-policy", "same-origin"},
                        {"referrer-policy", "no-referrer"},
                        {"cache-control", "no-store"}}};
  if (!content_type.empty()) headers.set("content-type", content_type);
  return headers;
}

std::string Call::parameter(const std::string& name) const {
  const auto found = target.query.find(name);
  return found == target.query.end() ? "" : found->second;
}

std::optional<std::int64_t> Call::number(const std::string& name, std::int64_t least,
                                         std::int64_t most) const {
  if (!target.query.contains(name)) return std::nullopt;
  const auto value = parse_integer<std::int64_t>(parameter(name));
  if (value && *value >= least && *value <= most) return value;
  fail(ErrorCode::invalid_argument,
       in_quotes(name) + " must be a whole number from " + std::to_string(least) + " to " +
           std::to_string(most),
       "correct it, or leave it out");
}

Task<std::string_view> Call::read_body() {
  if (exchange.has_read_all()) co_return std::string_view{};
  if (!std::exchange(has_begun_body_, true) && lower_case(header("expect")) == "100-continue")
    co_await stream.write("HTTP/1.1 100 Continue\r\n\r\n");
  co_return co_await async::within(limits::silence, exchange.read_body());
}

Task<std::string> Call::read_whole_body(std::size_t maximum) {
  if (head.length.value_or(0) > maximum)
    fail(ErrorCode::limit_exceeded, "the body is over " + format_size(maximum));
  co_return co_await async::within(limits::silence, gateway::read_whole(*this, maximum));
}

Task<Json> Call::read_json() {
  const auto body = co_await read_whole_body(limits::json_bytes);
  co_return body.empty() ? Json::object() : wire::parse_json(body, ErrorCode::invalid_argument);
}

// A client that sends its next request early is still there.
Task<> Call::until_client_leaves() {
  if (stream.buffered().empty()) co_await stream.fill();
  if (!stream.buffered().empty()) co_await async::forever();
}

Task<> Call::send(Reply reply) {
  has_begun_reply = true;
  net::Head first{
      .status = reply.status, .headers = guarding_headers(reply.type), .length = reply.body.size()};
  for (auto& [name, value] : reply.headers.all) first.headers.set(name, std::move(value));
  if (head.method == "HEAD") reply.body.clear();
  co_await async::within(limits::silence, exchange.write_head(std::move(first), reply.body));
  co_await exchange.end(reply.headers);
}

Task<> Call::relay(net::Head reply, gateway::Exchange& source) {
  has_begun_reply = true;
  co_await exchange.write_head(std::move(reply), "");
  while (true) {
    const auto piece = co_await source.read_body();
    if (piece.empty()) break;
    co_await exchange.write_body(piece);
  }
  co_await exchange.end(source.trailers());
}

}  // namespace sandboxctl::serve
