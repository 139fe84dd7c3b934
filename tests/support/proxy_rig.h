#pragma once

#include "gateway/proxy.h"
#include "support/rig.h"
#include "support/web_server.h"

namespace sandboxctl::test {

/// This is the whole proxy, with a resolver and a dialer of the test's own. Every dial leads to the loopback.
class ProxyRig {
 public:
  /// A connection to the proxy. Its calls block, and throw TransportError after 30 s.
  class Client {
   public:
    /// With a `tunnel` it first sends CONNECT, and with a `tls_name` it then starts TLS.
    explicit Client(ProxyRig& proxy, const std::string& tunnel = {}, const std::string& tls_name = {});

    void send(std::string_view bytes);
    void finish();
    /// Gives what has come once that holds `text`, or else at the end of the connection.
    std::string read_until(const std::string& text);
    std::string read_to_end() { return read_until("\n(the end)\n"); }

   private:
    async::Loop& loop_;
    async::Stream stream_;
  };

  /// `adjust` can change the gateway's limits.
  explicit ProxyRig(
      const std::string& policy, WebServer::Script script = [](auto&) { return WebServer::reply("hello"); },
      const std::function<void(gateway::Gateway&)>& adjust = [](auto&) {});

  /// Sends it all on one connection, and gives all that comes back.
  std::string exchange(const std::string& bytes, const std::string& tunnel = {},
                       const std::string& tls_name = {});
  static std::string request(const std::string& line, const std::string& more = "\r\n");
  std::string get(const std::string& url, const std::string& headers = {});
  /// Gives the head and the body that curl gets over HTTP/2.
  std::string over_http2(const Words& arguments);

  /// Runs `work` on the proxy's thread, and waits for it.
  void on_gateway(const std::function<void(gateway::Gateway&)>& work);
  [[nodiscard]] std::string audit() const { return read_text(rig.scratch / "audit"); }
  [[nodiscard]] std::string placeholder() const;

  Rig rig;
  WebServer server;
  policy::PolicyMatcher matcher;
  std::map<std::string, Words> names{{"site.test", {"203.0.113.7"}}};
  /// A dial to one of these ports leads to the given one, and any other dial to `server`.
  std::map<std::uint16_t, std::uint16_t> other_servers;
  Words resolved, dialled;

 private:
  net::Network network();
  async::Task<> accept_clients();

  std::string pem_ = tls::CertificateAuthority::generate("test");
  tls::CertificateAuthority authority_{pem_};
  policy::AuditLog audit_{rig.scratch / "audit", matcher.rules};
  gateway::Gateway gateway_{matcher, authority_, audit_, network(), "box"};
  UniqueFd listener_;
  async::Loop clients_loop_;
  async::Loop* gateways_loop_ = nullptr;
  std::jthread thread_;
};

}  // namespace sandboxctl::test
