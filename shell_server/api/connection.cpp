#include "api/connection.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "wire/limits.h"
#include "wire/replies.h"

namespace sandboxctl::server {
namespace {

// For a new client to show its token, and for a refused one to read why and leave.
constexpr std::chrono::seconds io_timeout{10};

void check_body_size(std::uint64_t size) {
  if (size <= wire::limits::json_bytes) return;
  fail(ErrorCode::limit_exceeded, "the body is larger than " + format_size(wire::limits::json_bytes),
       "send large data with PUT /v1/files");
}

std::string chunk_header(std::size_t size) {
  std::array<char, 16> digits{};
  return std::string{digits.data(), std::to_chars(digits.begin(), digits.end(), size, 16).ptr} + "\r\n";
}

}  // namespace

Connection::Connection(EventLoop& loop, UniqueFd socket, const std::vector<Endpoint>& routes, Hooks hooks)
    : loop_(loop),
      socket_(std::move(socket)),
      routes_(routes),
      hooks_(std::move(hooks)),
      readable_(loop, Readiness::readable, [this] { receive(); }),
      hung_up_(loop, Readiness::hung_up, [this] { close(); }),
      outbox_(loop, [this] { move_on(); }),
      next_turn_(loop, [this] { move_on(); }),
      io_timeout_(loop, [this] { close(); }) {
  outbox_.open(socket_.get());
  io_timeout_.start(io_timeout);
  update_reading();
}

// The call goes with the connection, which is how a client that vanishes cancels its command.
void Connection::close() {
  if (std::exchange(is_closed_, true)) return;
  update_reading();
  outbox_.close();
  hooks_.on_closed(*this);
}

void Connection::update_reading() {
  const bool reads =
      !body_is_paused_ && (!parser_.is_done() || unparsed_.size() <= wire::limits::header_bytes);
  readable_.start(!is_closed_ && reads ? socket_.get() : -1);
  hung_up_.start(!is_closed_ && !reads ? socket_.get() : -1);
}

void Connection::pause_body(bool paused) {
  body_is_paused_ = paused && reply_ != Reply::complete;
  update_reading();
}

void Connection::receive() {
  if (const auto bytes = read_some(socket_.get(), read_buffer())) {
    consume(*bytes);
  } else {
    close();
  }
}

void Connection::consume(std::string_view bytes) {
  if (ends_after_reply_ && reply_ == Reply::complete) return;
  const auto joined = unparsed_.empty() ? std::string{} : std::exchange(unparsed_, {}).append(bytes);
  if (!joined.empty()) bytes = joined;
  try {
    parse(bytes);
    if (reply_ == Reply::upgraded) call_->on_body(std::exchange(bytes, {}));
    unparsed_ = bytes;
  } catch (const std::exception&) {
    reply_error(current_error());
  }
  update_reading();
}

void Connection::parse(std::string_view& bytes) {
  while (!parser_.is_done() && reply_ == Reply::pending) {
    const auto before = bytes.size();
    parser_.feed(bytes, request_.body);
    const auto* head = parser_.head();
    if (bytes.size() == before) return;
    if (head == nullptr) continue;
    if (route_ == nullptr) begin_request(*head);

    if (route_->streams_body) {
      if (!request_.body.empty()) call_->on_body(std::exchange(request_.body, {}));
      if (parser_.is_done()) call_->on_body_end();
    } else {
      check_body_size(request_.body.size());
      if (!parser_.is_done()) continue;
      call_ = route_->handle(request_, *this);
      std::string{}.swap(request_.body);
    }
  }
}

void Connection::begin_request(const RequestHead& head) {
  request_.head = head;
  ends_after_reply_ = true;
  hooks_.admit(*this, head);
  ends_after_reply_ = !head.keeps_alive;
  io_timeout_.stop();

  auto target = wire::parse_target(head.target);
  choose_route(target.path);
  request_.query = std::move(target.query);
  for (const auto& parameter : request_.query) {
    if (std::ranges::count(route_->parameters, parameter.first) > 0) continue;
    fail(ErrorCode::invalid_argument, in_quotes(parameter.first) + " is not a known parameter",
         route_->parameters.empty() ? "leave the query out" : "use: " + join(route_->parameters, ", "));
  }

  if (route_->streams_body) {
    call_ = route_->handle(request_, *this);
  } else {
    check_body_size(head.content_length.value_or(0));
  }
  if (head.expects_continue) outbox_.write("HTTP/1.1 100 Continue\r\n\r\n");
}

void Connection::choose_route(const std::string& path) {
  std::vector<std::string> methods;
  for (const auto& route : routes_) {
    const auto argument = wire::match_route(route.pattern, path);
    if (!argument) continue;
    methods.emplace_back(route.method);
    if (route.method != request_.head.method) continue;
    route_ = &route;
    request_.argument = *argument;
    return;
  }
  other_methods_ = join(methods, ", ");
  if (methods.empty())
    fail(ErrorCode::not_found, "there is no route " + in_quotes(path), "see docs/openapi.yaml");
  fail(ErrorCode::invalid_argument, "the route has no method " + request_.head.method,
       "use " + other_methods_);
}

void Connection::send_head(int status, const std::string& headers) {
  // What is left of the request cannot be told from the start of the next.
  ends_after_reply_ |= !parser_.is_done();
  outbox_.write("HTTP/1.1 " + std::to_string(status) + (status < 300 ? " OK\r\n" : " Error\r\n") + headers +
                (ends_after_reply_ ? "Connection: close\r\n\r\n" : "\r\n"));
}

void Connection::send_whole(int status, std::string_view json, const std::string& headers) {
  send_head(status, headers + "Content-Type: application/json\r\nContent-Length: " +
                        std::to_string(json.size() + 1) + "\r\n");
  if (request_.head.method != "HEAD") outbox_.write(json, "\n");
  complete_reply();
}

void Connection::reply(std::string_view json) {
  if (json.empty()) {
    send_head(204, "");
    complete_reply();
  } else {
    send_whole(200, json, "");
  }
}

void Connection::reply_error(const Error& error) {
  if (reply_ != Reply::pending) {
    close();
  } else if (!other_methods_.empty()) {
    send_whole(405, wire::encode(error), "Allow: " + other_methods_ + "\r\n");
  } else {
    send_whole(wire::status_for(error.code()), wire::encode(error),
               error.code() == ErrorCode::unauthorized ? "WWW-Authenticate: Bearer\r\n" : "");
  }
}

void Connection::begin_stream(std::string_view content_type) {
  reply_ = Reply::streaming;
  send_head(200, "Content-Type: " + std::string{content_type} + "\r\n" +
                     (request_.head.supports_chunked ? "Transfer-Encoding: chunked\r\n" : ""));
}

void Connection::upgrade(std::string_view protocol) {
  reply_ = Reply::upgraded;
  outbox_.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: " +
                std::string{protocol} + "\r\n\r\n");
}

void Connection::send(std::string_view first, std::string_view second) {
  if (reply_ == Reply::upgraded || !request_.head.supports_chunked) {
    outbox_.write(first, second);
  } else if (const auto size = first.size() + second.size(); size > 0) {
    outbox_.write(chunk_header(size), first);
    outbox_.write(second, "\r\n");
  }
}

UniqueFd Connection::take_socket() {
  close();
  return std::move(socket_);
}

void Connection::end_stream() {
  if (request_.head.supports_chunked) outbox_.write("0\r\n\r\n");
  complete_reply();
}

// The rest is left for the next turn of the loop, since the call that replied is still at work.
void Connection::complete_reply() {
  reply_ = Reply::complete;
  pause_body(false);
  next_turn_.start({});
}

void Connection::move_on() {
  if (outbox_.is_closed()) close();
  if (is_closed_ || is_congested()) return;
  if (reply_ != Reply::complete) {
    if (call_) call_->on_drained();
    return;
  }
  loop_.retire(std::move(call_));
  if (ends_after_reply_) {
    // Closing with input unread would reset the connection, and could take the reply with it.
    ::shutdown(socket_.get(), SHUT_WR);
    io_timeout_.start(io_timeout);
    return;
  }
  parser_ = {};
  request_ = {};
  route_ = nullptr;
  other_methods_.clear();
  reply_ = Reply::pending;
  consume({});
}

}  // namespace sandboxctl::server
