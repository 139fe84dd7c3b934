#include "support/proxy_rig.h"

#include <sys/socket.h>

#include <future>

#include "base/socket.h"
#include "policy/guest.h"
#include "policy/policy_file.h"

namespace sandboxctl::test {
namespace {

constexpr std::chrono::seconds client_patience{30};

async::Task<UniqueFd> already_connected(UniqueFd socket) { co_return std::move(socket); }

async::Task<> fill_until(async::Stream& stream, std::string text, std::string& received) {
  try {
    while (!contains(received, text)) {
      const auto piece = co_await stream.read();
      if (piece.empty()) break;
      received += piece;
    }
  } catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): it closed with input unread
  }
}

}  // namespace

ProxyRig::Client::Client(ProxyRig& proxy, const std::string& tunnel, const std::string& tls_name)
    : loop_(proxy.clients_loop_), stream_(connect_loopback(bound_port(proxy.listener_.get()))) {
  if (tunnel.empty()) return;
  send("CONNECT " + tunnel + " HTTP/1.1\r\n\r\n");
  while (!contains(stream_.buffered(), "\r\n\r\n") &&
         loop_.run(async::within(client_patience, stream_.fill()))) {
  }
  stream_.consume(std::min(stream_.buffered().find("\r\n\r\n") + 4, stream_.buffered().size()));
  if (!tls_name.empty())
    loop_.run(tls::connect(stream_, tls_name, proxy.rig.scratch / "gateway.pem", tls::Protocol::http1));
}

void ProxyRig::Client::send(std::string_view bytes) {
  loop_.run(async::within(client_patience, stream_.write(bytes)));
}

void ProxyRig::Client::finish() { loop_.run(stream_.finish()); }

std::string ProxyRig::Client::read_until(const std::string& text) {
  std::string received;
  loop_.run(async::within(client_patience, fill_until(stream_, text, received)));
  return received;
}

ProxyRig::ProxyRig(const std::string& policy, WebServer::Script script,
                   const std::function<void(gateway::Gateway&)>& adjust)
    : server(std::move(script), "site.test", rig.scratch / "ca.pem"),
      matcher(policy::read_rules({policy, rig.scratch / "policy.yaml"}, {}, {}), "seed",
              rig.scratch / "request_count"),
      listener_(listen_loopback(0)) {
  write_text(rig.scratch / "gateway.pem", policy::certificate_in(pem_));
  write_text(rig.scratch / "token", "the-real-token\r\n");
  adjust(gateway_);
  std::promise<async::Loop*> started;
  thread_ = std::jthread{[this, &started](const std::stop_token& stop) {
    async::Loop loop;
    started.set_value(&loop);
    try {
      loop.run(accept_clients(), stop);
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the test is over
    }
  }};
  gateways_loop_ = started.get_future().get();
}

net::Network ProxyRig::network() {
  return {
      .resolve =
          [this](const std::string& host) {
            if (host == "broken.test") throw std::logic_error{"the resolver broke"};
            return names[resolved.emplace_back(host)];
          },
      .dial =
          [this](const std::string& address, std::uint16_t port) {
            dialled.push_back(address);
            return connect_loopback(other_servers.contains(port) ? other_servers.at(port) : server.port());
          }};
}

async::Task<> ProxyRig::accept_clients() {
  gateway::Proxy proxy{gateway_};
  async::Descriptor listener{duplicate(listener_.get())};
  set_nonblocking(listener.fd());
  while (true) {
    UniqueFd client{::accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (client) {
      proxy.add_client(0, std::nullopt, already_connected(std::move(client)));
    } else {
      co_await listener.readable();
    }
  }
}

void ProxyRig::on_gateway(const std::function<void(gateway::Gateway&)>& work) {
  std::promise<void> done;
  gateways_loop_->post([&] {
    work(gateway_);
    done.set_value();
  });
  done.get_future().get();
}

std::string ProxyRig::exchange(const std::string& bytes, const std::string& tunnel,
                               const std::string& tls_name) {
  Client client{*this, tunnel, tls_name};
  try {
    client.send(bytes);
    client.finish();
  } catch (const net::TransportError&) {  // NOLINT(bugprone-empty-catch): a refusal may come before the end
  }
  return client.read_to_end();
}

std::string ProxyRig::request(const std::string& line, const std::string& more) {
  const auto url = net::parse_url(line.substr(line.find(' ') + 1));
  return line + " HTTP/1.1\r\nHost: " + url.site.authority() + "\r\n" + more;
}

std::string ProxyRig::get(const std::string& url, const std::string& headers) {
  return exchange(request("GET " + url, headers + "\r\n"));
}

std::string ProxyRig::over_http2(const Words& arguments) {
  const auto proxy = "http://127.0.0.1:" + std::to_string(bound_port(listener_.get()));
  const auto ran = run(Words{"curl", "-sSi", "--http2", "--max-time", "30", "--suppress-connect-headers",
                             "--noproxy", "", "--proxy", proxy, "--cacert", rig.scratch / "gateway.pem"} +
                       arguments);
  CHECK_THAT(ran.out + ran.err, Has("HTTP/2"));
  return ran.out + ran.err;
}

std::string ProxyRig::placeholder() const {
  return matcher.placeholders.of(matcher.rules.upstreams().at(0)->credential);
}

}  // namespace sandboxctl::test
