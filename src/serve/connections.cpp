// This file accepts connections, and reads one request after another from each.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/rollback.h"
#include "serve/server.h"

namespace sandboxctl::serve {
namespace {

// A stream may be silent for hours, so only the kernel can tell that its client has vanished.
void detect_lost_peer(int socket) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
}

Task<> discard_input(async::Stream& stream) {
  for (bool has_more = true; has_more;) {
    const auto piece = co_await stream.read();
    has_more = !piece.empty();
  }
}

class Connections {
 public:
  explicit Connections(Server& server) : server_(server) {}

  // At the limit the connection that has waited longest for a request gives way.
  void add(UniqueFd socket) {
    if (count_ >= limits::connections && waiting_.empty()) return;
    if (count_ >= limits::connections) evict();
    detect_lost_peer(socket.get());
    tasks_.start(serve(std::move(socket)));
  }

  void evict() {
    if (waiting_.empty()) return;
    ::shutdown(waiting_.begin()->second, SHUT_RDWR);
    waiting_.erase(waiting_.begin());
  }

 private:
  [[nodiscard]] std::shared_ptr<void> note_waiting(async::Stream& stream) {
    waiting_[++last_wait_] = stream.descriptor().fd();
    return std::make_shared<Rollback>([this, wait = last_wait_] { waiting_.erase(wait); });
  }

  Task<bool> begin(async::Stream& stream) {
    const auto waits = note_waiting(stream);
    const auto& identity = server_.settings->identity;
    co_await async::within(limits::head, stream.fill());
    if (!tls::starts_handshake(stream.buffered())) co_return false;
    if (!identity) throw net::TransportError{"this server has no certificate"};
    co_await async::within(limits::head, identity->accept(stream));
    co_return true;
  }

  Task<bool> read_head(Call& call) {
    const auto waits = note_waiting(call.stream);
    if (call.stream.buffered().empty()) co_await async::within(limits::idle_connection, call.stream.fill());
    auto head = co_await async::within(limits::head, call.exchange.read_head());
    if (head) call.head = std::move(*head);
    co_return head.has_value();
  }

  Task<bool> serve_request(async::Stream& stream, bool is_tls) {
    Call call{stream, is_tls};
    std::optional<Reply> refusal;
    try {
      const bool has_request = co_await read_head(call);
      if (!has_request) co_return false;
    } catch (const Error& error) {
      refusal = error_reply(error);
    }
    if (refusal) {
      co_await call.send(std::move(*refusal));
      co_return false;
    }
    co_await dispatch(server_, call);
    co_return call.exchange.leaves_connection_usable();
  }

  Task<> serve(UniqueFd socket) {
    ++count_;
    try {
      async::Stream stream{std::move(socket)};
      const bool is_tls = co_await begin(stream);
      for (bool goes_on = true; goes_on;) goes_on = co_await serve_request(stream, is_tls);
      // Closing with input unread would reset the connection, and could take the reply with it.
      const auto waits = note_waiting(stream);
      co_await async::within(limits::linger, stream.finish());
      co_await async::within(limits::linger, discard_input(stream));
    } catch (const std::exception&) {
      server_.settings->context->emit(EventLevel::debug,
                                      std::string{"a connection has ended: "} + current_error().what());
    }
    --count_;
  }

  Server& server_;
  std::size_t count_ = 0;
  std::uint64_t last_wait_ = 0;
  std::map<std::uint64_t, int> waiting_;
  async::TaskGroup tasks_;
};

}  // namespace

Task<> accept_connections(Server& server) {
  async::Descriptor listener{duplicate(server.settings->listener.get())};
  Connections connections{server};
  while (true) {
    if (UniqueFd socket{::accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      connections.add(std::move(socket));
      co_await async::yield();
    } else if (errno == EAGAIN) {
      co_await listener.readable();
    } else {
      // With no descriptor to spare, the listener stays readable.
      connections.evict();
      co_await async::sleep(std::chrono::milliseconds{10});
    }
  }
}

}  // namespace sandboxctl::serve
