#include "support/web_server.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/socket.h"
#include "policy/guest.h"
#include "support/rig.h"

namespace sandboxctl::test {

WebServer::WebServer(Script script, const std::string& host, const fs::path& ca_file)
    : script_(std::move(script)), listener_(listen_loopback(0)) {
  write_text(ca_file, policy::certificate_in(pem_));
  acceptor_ = std::jthread{[this, host] {
    block_sigpipe();
    std::array polled{pollfd{ending_.get(), POLLIN, 0}, pollfd{listener_.get(), POLLIN, 0}};
    while (::poll(polled.data(), polled.size(), -1) > 0 && polled[0].revents == 0) {
      connections_.emplace_back(
          [this, host, client = UniqueFd{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}](
              const std::stop_token& stop) {
            const std::stop_callback unblock{stop, [&] { ::shutdown(client.get(), SHUT_RDWR); }};
            serve(client.get(), host);
            ::shutdown(client.get(), SHUT_RDWR);
          });
    }
  }};
}

std::uint16_t WebServer::port() const { return bound_port(listener_.get()); }

std::vector<std::string> WebServer::requests() {
  const std::scoped_lock lock{mutex_};
  return requests_;
}

std::string WebServer::reply(const std::string& body, const std::string& headers, int status) {
  return "HTTP/1.1 " + std::to_string(status) + " Fine\r\n" + headers +
         "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

void WebServer::serve(int client, const std::string& host) try {
  auto socket = std::make_unique<net::Socket>(duplicate(client));
  if (socket->peek() == 0x16) socket = authority_.accept(std::move(*socket), host);
  net::MessageReader reader{[&](std::span<char> buffer) { return socket->read(buffer); }};
  while (const auto head = reader.read_request()) {
    const auto request = format_head(head->method + " " + head->target, head->headers) +
                         net::read_whole([&] { return reader.read_body(); }, 64 * MiB);
    {
      const std::scoped_lock lock{mutex_};
      requests_.push_back(request);
    }
    const auto answer = script_(request);
    socket->write(answer);
    if (contains(answer, "Connection: close")) return;
  }
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): tests break connections on purpose
}

}  // namespace sandboxctl::test
