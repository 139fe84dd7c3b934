#include "eval/bridge/http_server.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/alarm.h"
#include "base/error.h"
#include "eval/limits.h"
#include "wire/replies.h"

namespace sandboxctl::eval {
namespace {

void send_reply(net::Socket& socket, const net::Head& request, HttpReply reply, bool goes_on) {
  auto& headers = reply.headers.all;
  const bool is_chunked = reply.archive && request.supports_chunked;
  if (reply.status != 204)
    headers.push_back({"Content-Type", reply.archive ? "application/x-tar" : "application/json"});
  if (reply.status != 204 && !reply.archive)
    headers.push_back({"Content-Length", std::to_string(reply.body.size())});
  if (is_chunked) headers.push_back({"Transfer-Encoding", "chunked"});
  if (!goes_on) headers.push_back({"Connection", "close"});
  socket.write(format_head(net::status_line(reply.status), reply.headers),
               request.method == "HEAD" ? "" : std::string_view{reply.body});
  if (reply.archive) reply.archive([&](std::string_view bytes) { write_piece(socket, bytes, is_chunked); });
  if (is_chunked) socket.write(net::last_chunk);
}

// Closing with input unread would reset the connection, and could take the reply with it.
void linger(net::Socket& socket) {
  ::shutdown(socket.fd(), SHUT_WR);
  socket.io_timeout = std::chrono::seconds{2};
  std::array<char, 16 * KiB> buffer{};
  for (const Deadline deadline{socket.io_timeout}; !deadline.passed() && socket.read(buffer) > 0;) continue;
}

}  // namespace

HttpReply reply_with(const Error& error) {
  HttpReply reply{wire::status_for(error.code()), wire::encode(error)};
  if (reply.status == 401) reply.headers.set("WWW-Authenticate", "Bearer");
  return reply;
}

HttpServer::HttpServer(UniqueFd listener, Handler handler)
    : listener_(std::move(listener)),
      handler_(std::move(handler)),
      acceptor_([this](const std::stop_token& stop) { accept_all(stop); }) {}

void HttpServer::start_thread(UniqueFd client) try {
  auto& connection = connections_.emplace_back();
  connection.thread =
      std::jthread{[this, &connection, client = std::move(client)](const std::stop_token& ending) mutable {
        serve(std::move(client), ending);
        connection.is_over = true;
      }};
} catch (const std::system_error&) {
  // There is no room for a thread, and the client finds its connection closed.
  connections_.pop_back();
}

void HttpServer::accept_all(const std::stop_token& stop) {
  const std::stop_callback unblock{stop, [&] { ::shutdown(listener_.get(), SHUT_RDWR); }};
  for (pollfd polled{listener_.get(), POLLIN, 0}; !stop.stop_requested(); ::poll(&polled, 1, -1)) {
    connections_.remove_if([](const Connection& one) { return one.is_over.load(); });
    // Past the limit, clients wait in the kernel's queue.
    UniqueFd client{connections_.size() < limits::connections
                        ? ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)
                        : -1};
    if (!client) {
      pause_for(std::chrono::milliseconds{10}, stop);
      continue;
    }
    start_thread(std::move(client));
  }
  for (auto& connection : connections_) connection.thread.request_stop();
}

void HttpServer::serve(UniqueFd client, const std::stop_token& stop) const try {
  net::Socket socket{std::move(client)};
  socket.io_timeout = std::chrono::seconds{30};
  const std::stop_callback unblock{stop, [&] { ::shutdown(socket.fd(), SHUT_RDWR); }};
  net::MessageReader reader{[&](std::span<char> buffer) { return socket.read(buffer); }};
  for (bool goes_on = true; goes_on;) {
    net::Head head;
    HttpReply reply;
    try {
      auto next = reader.read_request();
      if (!next) return;
      head = std::move(*next);
      auto awaits_continue = lower_case(head.headers.get("expect")) == "100-continue";
      const auto body = [&] {
        if (std::exchange(awaits_continue, false)) socket.write("HTTP/1.1 100 Continue\r\n\r\n");
        return reader.read_body();
      };
      reply = handler_({head, body, stop});
    } catch (const Error& error) {
      reply = reply_with(error);
    }
    goes_on = head.keeps_alive && head.supports_chunked && reader.is_at_end_of_message();
    send_reply(socket, head, std::move(reply), goes_on);
  }
  linger(socket);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): to close is all that is left
}

}  // namespace sandboxctl::eval
