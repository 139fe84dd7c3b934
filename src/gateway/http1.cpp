#include "gateway/http1.h"

namespace sandboxctl::gateway {

async::Task<> Http1Exchange::parse_more() {
  if (const auto taken = parser_->feed(stream_.buffered())) {
    stream_.consume(taken);
    co_return;
  }
  const bool has_more = co_await stream_.fill();
  if (!has_more) parser_->end_of_input();
}

async::Task<std::optional<net::Head>> Http1Exchange::read_head() {
  do {
    if (stream_.buffered().empty()) co_await stream_.fill();
    if (stream_.buffered().empty()) co_return std::nullopt;
    parser_ = is_client_ ? net::MessageParser::for_reply(method_ == "HEAD" || method_ == "CONNECT")
                         : net::MessageParser::for_request();
    while (!parser_->has_head()) co_await parse_more();
  } while (is_client_ && parser_->head.status < 200 && parser_->head.status != 101);
  stream_.release_buffer();
  auto& head = parser_->head;
  if (!is_client_) method_ = head.method;
  peer_takes_chunks_ = head.supports_chunked;
  keeps_alive_ = head.keeps_alive && head.status != 101;
  co_return std::move(head);
}

async::Task<std::string_view> Http1Exchange::read_body() {
  parser_->piece = {};
  while (parser_->piece.empty() && !parser_->has_ended()) co_await parse_more();
  if (parser_->piece.empty()) stream_.release_buffer();
  co_return parser_->piece;
}

std::string Http1Exchange::format_request(net::Head head) {
  is_client_ = true;
  method_ = head.method;
  is_chunked_ = !head.length;
  if (is_chunked_) head.headers.all.push_back({"Transfer-Encoding", "chunked"});
  if (head.length && (*head.length > 0 || (method_ != "GET" && method_ != "HEAD" && method_ != "CONNECT")))
    head.headers.all.push_back({"Content-Length", std::to_string(*head.length)});
  return net::format_head(method_ + " " + head.target + " HTTP/1.1", head.headers);
}

std::string Http1Exchange::format_reply(net::Head head) {
  auto& headers = head.headers;
  const auto first_line = head.reason.empty() ? net::status_line(head.status)
                                              : "HTTP/1.1 " + std::to_string(head.status) + " " + head.reason;
  if (head.status == 101) keeps_alive_ = false;
  if (head.status < 200) return net::format_head(first_line, headers);

  is_chunked_ = !head.length && peer_takes_chunks_;
  keeps_alive_ = keeps_alive_ && has_read_all();
  // The reply to a HEAD keeps the length that it states.
  if (head.length != 0) headers.erase("content-length");
  if (head.length && headers.count("content-length") == 0 && method_ != "HEAD" && head.status != 204 &&
      head.status != 304)
    headers.all.push_back({"Content-Length", std::to_string(*head.length)});
  if (is_chunked_) headers.all.push_back({"Transfer-Encoding", "chunked"});
  if (!keeps_alive_) headers.all.push_back({"Connection", "close"});
  return net::format_head(first_line, headers);
}

async::Task<> Http1Exchange::write_head(net::Head head, std::string_view start) {
  auto text = head.method.empty() ? format_reply(std::move(head)) : format_request(std::move(head));
  const bool has_chunk = is_chunked_ && !start.empty();
  if (has_chunk) text += net::chunk_header(start.size());
  const std::string_view after = has_chunk ? "\r\n" : "";
  co_await stream_.write(text, start, after);
}

async::Task<> Http1Exchange::write_body(std::string_view piece) {
  const bool has_chunk = is_chunked_ && !piece.empty();
  const auto before = has_chunk ? net::chunk_header(piece.size()) : "";
  const std::string_view after = has_chunk ? "\r\n" : "";
  co_await stream_.write(before, piece, after);
}

async::Task<> Http1Exchange::end(net::Headers /*trailers*/) {
  if (is_chunked_) co_await stream_.write(net::last_chunk);
  has_written_all_ = true;
}

}  // namespace sandboxctl::gateway
