#include "support/web_server.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/socket.h"
#include "gateway/http1.h"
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
      UniqueFd client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
      connections_.emplace_back(
          [this, host, client = std::move(client)](const std::stop_token& stop) mutable {
            async::Loop loop;
            async::Stream stream{std::move(client)};
            try {
              loop.run(serve(stream, host), stop);
            } catch (const std::runtime_error&) {
              return;  // tests break connections on purpose
            }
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

async::Task<> WebServer::serve(async::Stream& client, std::string host) {
  co_await client.fill();
  if (tls::starts_handshake(client.buffered()))
    co_await authority_.accept(client, host, tls::Protocol::http1);
  while (true) {
    gateway::Http1Exchange exchange{client};
    const auto head = co_await exchange.read_head();
    if (!head) co_return;
    const auto body = co_await gateway::read_whole(exchange, 64 * MiB);
    const auto request = format_head(head->method + " " + head->target, head->headers) + body;
    {
      const std::scoped_lock lock{mutex_};
      requests_.push_back(request);
    }
    const auto answer = script_(request);
    co_await client.write(answer);
    if (contains(answer, "Connection: close")) co_return co_await client.finish();
  }
}

}  // namespace sandboxctl::test
