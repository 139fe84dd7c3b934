#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <list>
#include <system_error>
#include <thread>

#include <sandboxctl/forward.h>

#include "base/error.h"
#include "base/socket.h"
#include "base/text.h"
#include "client/client.h"
#include "wire/config.h"

namespace sandboxctl {

// Each connection is a command that joins its streams to the port, so it works over any route.
class Forward::Listener {
 public:
  Listener(std::shared_ptr<client::Client> client, Port port, EventHandler emit)
      : client_(std::move(client)),
        emit_(std::move(emit)),
        socket_(listen_loopback(port.local)),
        port_{.guest = port.guest, .local = bound_port(socket_.get())},
        acceptor_([this](const std::stop_token& stop) { accept_all(stop); }) {}

  [[nodiscard]] Port port() const { return port_; }

 private:
  static constexpr std::size_t max_connections = 256;
  static constexpr int pause_ms = 50;

  struct Connection {
    UniqueFd socket;
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void accept_all(const std::stop_token& stop) {
    const std::stop_callback wake{stop, [&] { signal_eventfd(stopped_.get()); }};
    std::list<Connection> connections;
    std::array polled{pollfd{socket_.get(), POLLIN, 0}, pollfd{stopped_.get(), POLLIN, 0}};
    while (!stop.stop_requested()) {
      ::poll(polled.data(), polled.size(), -1);
      connections.remove_if([](const Connection& connection) { return connection.is_over.load(); });
      UniqueFd socket{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
      if (!socket) {
        // With no descriptor to spare, the connection stays queued and the listener readable.
        ::poll(&polled.back(), 1, pause_ms);
      } else if (connections.size() < max_connections) {
        start_thread(connections.emplace_back(), std::move(socket), stop);
      }
    }
  }

  void start_thread(Connection& connection, UniqueFd socket, const std::stop_token& stop) const try {
    connection.socket = std::move(socket);
    connection.thread = std::jthread{[this, &connection, stop] {
      serve(connection.socket.get(), stop);
      ::shutdown(connection.socket.get(), SHUT_RDWR);
      connection.is_over = true;
    }};
  } catch (const std::system_error& error) {
    connection.socket.reset();
    connection.is_over = true;
    emit_(EventLevel::warning,
          std::string{"a forwarded connection is closed, as it gets no thread: "} + error.what());
  }

  void serve(int socket, const std::stop_token& stop) const {
    const std::stop_callback unblock{stop, [socket] { ::shutdown(socket, SHUT_RDWR); }};
    std::string error_text;
    std::stop_source peer_left;
    const std::stop_callback pass_on{stop, [&] { peer_left.request_stop(); }};
    const auto deliver = [&](Stream stream, std::string_view bytes) {
      if (stream == Stream::err) error_text = bytes;
      if (stream == Stream::out && !send_all(socket, bytes)) peer_left.request_stop();
    };
    try {
      const auto result =
          client_->run({.kind = wire::CommandKind::exec,
                        .argv = {wire::server_path, "connect", std::to_string(port_.guest)},
                        .user = "0",
                        .has_input = true},
                       {.input_fd = socket, .on_output = deliver, .stop = peer_left.get_token()});
      if (result.exit_code == 1) emit_(EventLevel::warning, "in the sandbox: " + printable(trim(error_text)));
    } catch (const std::exception& error) {
      emit_(EventLevel::warning, error.what());
    }
  }

  std::shared_ptr<client::Client> client_;
  EventHandler emit_;
  UniqueFd socket_;
  Port port_;
  UniqueFd stopped_ = make_eventfd();
  std::jthread acceptor_;
};

Forward::Forward(std::shared_ptr<client::Client> client, Port port, EventHandler on_event)
    : listener_(std::make_unique<Listener>(std::move(client), port, std::move(on_event))) {}

Forward::Forward(Forward&& other) noexcept = default;
Forward& Forward::operator=(Forward&& other) noexcept = default;
Forward::~Forward() = default;

Port Forward::port() const { return listener_->port(); }

}  // namespace sandboxctl
