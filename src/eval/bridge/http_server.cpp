#include "eval/bridge/http_server.h"

#include <sys/socket.h>

#include <future>
#include <list>
#include <thread>
#include <tuple>
#include <utility>

// Boost 1.74 uses std::exchange without including <utility>, so these come last.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/chunk_encode.hpp>

#include "eval/limits.h"
#include "wire/replies.h"

namespace sandboxctl::eval {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;

constexpr std::chrono::seconds client_silence{30}, linger_time{2};

// The functions that wait run on the request's thread, and all others on the I/O thread.
class HttpConnection {
 public:
  HttpConnection(tcp::socket socket, const HttpServer::Handler& handler, std::stop_token stop)
      : stream_(std::move(socket)), handler_(handler), stop_(std::move(stop)) {}

  /// Calls `on_closed` once nothing refers to the connection any more.
  void serve(std::function<void()> on_closed) {
    on_closed_ = std::move(on_closed);
    await_request();
  }

  void close() { stream_.close(); }

 private:
  void await_request() {
    if (reader_.has_read_ahead()) return start_thread();
    stream_.expires_after(client_silence);
    stream_.async_read_some(received_.prepare(received_.max_size()),
                            [this](beast::error_code error, std::size_t count) {
                              if (error) return on_closed_();
                              received_.commit(count);
                              start_thread();
                            });
  }

  void start_thread() try {
    thread_ = std::jthread{[this, keeps_loop = asio::make_work_guard(stream_.get_executor())] {
      asio::post(stream_.get_executor(), [this, goes_on = serve_request()] {
        thread_.join();
        goes_on ? await_request() : linger();
      });
    }};
  } catch (const std::system_error&) {
    // There is no room for a thread, and the client finds its connection closed.
    on_closed_();
  }

  // Closing with input unread would reset the connection, and could take the reply with it.
  void linger() {
    beast::error_code closed_already;
    std::ignore = stream_.socket().shutdown(tcp::socket::shutdown_send, closed_already);
    stream_.expires_after(linger_time);
    received_.clear();
    discard_input();
  }

  void discard_input() {
    stream_.async_read_some(
        received_.prepare(received_.max_size()),
        [this](beast::error_code error, std::size_t /*count*/) { error ? on_closed_() : discard_input(); });
  }

  // Has the I/O thread run an operation, and gives its count of bytes, which is zero at the end of input.
  template <typename Operation>
  std::size_t wait_for(Operation operation) {
    std::promise<std::pair<beast::error_code, std::size_t>> done;
    auto outcome = done.get_future();
    asio::post(stream_.get_executor(), [&] {
      stream_.expires_after(client_silence);
      operation([done = std::move(done)](beast::error_code error, std::size_t count) mutable {
        done.set_value({error, count});
      });
    });
    const auto [error, count] = outcome.get();
    if (error && error != asio::error::eof) throw net::TransportError{error.message()};
    return count;
  }

  std::size_t read(std::span<char> room) {
    const auto buffer = asio::buffer(room.data(), room.size());
    if (received_.size() == 0)
      return wait_for([this, buffer](auto then) { stream_.async_read_some(buffer, std::move(then)); });
    const auto count = asio::buffer_copy(buffer, received_.data());
    received_.consume(count);
    return count;
  }

  template <typename Buffers>
  void write(const Buffers& buffers) {
    wait_for([this, &buffers](auto then) { asio::async_write(stream_, buffers, std::move(then)); });
  }

  void write_text(std::string_view text) { write(asio::buffer(text)); }

  void send_reply(const net::Head& request, HttpReply reply, bool goes_on) {
    auto& headers = reply.headers.all;
    const bool is_chunked = reply.archive && request.supports_chunked;
    if (reply.status != 204)
      headers.push_back({"Content-Type", reply.archive ? "application/x-tar" : "application/json"});
    if (reply.status != 204 && !reply.archive)
      headers.push_back({"Content-Length", std::to_string(reply.body.size())});
    if (is_chunked) headers.push_back({"Transfer-Encoding", "chunked"});
    if (!goes_on) headers.push_back({"Connection", "close"});
    write_text(format_head(net::status_line(reply.status), reply.headers) +
               (request.method == "HEAD" ? "" : reply.body));
    if (!reply.archive) return;
    reply.archive([&](std::string_view bytes) {
      if (!is_chunked) return write_text(bytes);
      if (!bytes.empty()) write(beast::http::make_chunk(asio::buffer(bytes)));
    });
    if (is_chunked) write_text(net::last_chunk);
  }

  // Gives true if the connection can take another request.
  bool serve_request() try {
    net::Head head;
    HttpReply reply;
    try {
      auto next = reader_.read_request();
      if (!next) return false;
      head = std::move(*next);
      auto awaits_continue = lower_case(head.headers.get("expect")) == "100-continue";
      const auto body = [&] {
        if (std::exchange(awaits_continue, false)) write_text("HTTP/1.1 100 Continue\r\n\r\n");
        return reader_.read_body();
      };
      reply = handler_({head, body, stop_});
    } catch (const Error& error) {
      reply = reply_with(error);
    }
    const bool goes_on = head.keeps_alive && head.supports_chunked && reader_.is_at_end_of_message();
    send_reply(head, std::move(reply), goes_on);
    return goes_on;
  } catch (const std::exception&) {
    return false;
  }

  beast::tcp_stream stream_;
  const HttpServer::Handler& handler_;
  std::stop_token stop_;
  std::function<void()> on_closed_;
  /// This holds the first bytes of a request, which arrive before it has a thread.
  beast::flat_static_buffer<16 * KiB> received_;
  net::MessageReader reader_{[this](std::span<char> room) { return read(room); }};
  std::jthread thread_;
};

}  // namespace

class HttpServer::Acceptor {
 public:
  Acceptor(UniqueFd listener, Handler handler)
      : handler_(std::move(handler)), listener_(loop_, tcp::v4(), listener.release()) {
    await_client();
    thread_ = std::jthread{[this] { loop_.run(); }};
  }

  void shut_down() {
    stopping_.request_stop();
    asio::post(loop_, [this] {
      listener_.close();
      for (auto& connection : connections_) connection.close();
    });
  }

 private:
  // Past the limit, clients wait in the kernel's queue. Asio's own accept would leave the socket open in
  // the programs that this process starts.
  void await_client() {
    if (is_waiting_ || connections_.size() >= limits::connections || stopping_.stop_requested()) return;
    is_waiting_ = true;
    listener_.async_wait(tcp::acceptor::wait_read, [this](beast::error_code /*closed*/) {
      if (stopping_.stop_requested()) return;
      UniqueFd client{::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)};
      pause_.expires_after(std::chrono::milliseconds{client ? 0 : 10});
      if (client) add(std::move(client));
      pause_.async_wait([this](beast::error_code /*never cancelled*/) {
        is_waiting_ = false;
        await_client();
      });
    });
  }

  void add(UniqueFd client) {
    tcp::socket socket{loop_};
    beast::error_code no_room;
    if (socket.assign(tcp::v4(), client.get(), no_room)) return;
    std::ignore = client.release();
    const auto added =
        connections_.emplace(connections_.end(), std::move(socket), handler_, stopping_.get_token());
    added->serve([this, added] {
      asio::post(loop_, [this, added] {
        connections_.erase(added);
        await_client();
      });
    });
  }

  Handler handler_;
  std::stop_source stopping_;
  asio::io_context loop_;
  tcp::acceptor listener_;
  asio::steady_timer pause_{loop_};
  bool is_waiting_ = false;
  std::list<HttpConnection> connections_;
  std::jthread thread_;
};

HttpReply reply_with(const Error& error) {
  HttpReply reply{wire::status_for(error.code()), wire::encode(error)};
  if (reply.status == 401) reply.headers.set("WWW-Authenticate", "Bearer");
  return reply;
}

HttpServer::HttpServer(UniqueFd listener, Handler handler)
    : acceptor_(std::make_unique<Acceptor>(std::move(listener), std::move(handler))) {}

HttpServer::~HttpServer() { acceptor_->shut_down(); }

}  // namespace sandboxctl::eval
