// These test the proxy with HTTP/2, WebSocket and TCP.
#include <poll.h>
#include <sys/socket.h>

#include <random>

#include "base/socket.h"
#include "gateway/websocket_scrubber.h"
#include "policy/policy_file.h"
#include "policy/rule_changes.h"
#include "support/proxy_rig.h"

namespace sandboxctl::test {
namespace {

using namespace std::chrono_literals;
using ProxyClient = ProxyRig::Client;

constexpr auto secret_service = R"(
  services:
    api:
      url: https://site.test
      ca_file: ca.pem
      secret: {file: token, as: TOKEN}
      rules: [{methods: [GET, WEBSOCKET], paths: /open/**}]
)";
constexpr auto upgrade_headers =
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a2V5\r\n";

std::string websocket_frame(char first_byte, std::string_view payload) {
  if (payload.size() < 126) return std::string{first_byte, static_cast<char>(payload.size())}.append(payload);
  return std::string{first_byte, 126, static_cast<char>(payload.size() >> 8U),
                     static_cast<char>(payload.size())}
      .append(payload);
}

std::string websocket_payloads(std::string_view bytes) {
  std::string all;
  while (bytes.size() >= 2) {
    const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(bytes.at(at)); };
    const std::size_t start = byte(1) == 126 ? 4 : 2;
    const auto size = byte(1) == 126 ? (byte(2) << 8U) + byte(3) : byte(1);
    all += bytes.substr(start, size);
    bytes.remove_prefix(start + size);
  }
  return all;
}

// A WebSocket gets the request in frames of five bytes, which cut up any secret.
std::string echo_request(const std::string& request) {
  if (!contains(lower_case(request), "upgrade: websocket"))
    return WebServer::reply(request, "Echo: the-real-token\r\n");
  std::string reply =
      "HTTP/1.1 101 Fine\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nEcho: the-real-token\r\n\r\n";
  for (std::size_t at = 0; at < request.size(); at += 5)
    reply += websocket_frame(at == 0 ? '\x01' : '\x00', request.substr(at, 5));
  return reply + websocket_frame('\x80', "");
}

// Sends a GET in the given protocol, and gives the head and the content of the reply.
std::string ask_over(const std::string& protocol, ProxyRig& proxy, const std::string& url,
                     const std::string& header = "A: b") {
  if (protocol == "HTTP/2") return proxy.over_http2({"--header", header, url});
  const auto parsed = net::parse_url(url);
  const auto host = header.starts_with("Host:") ? "" : "Host: " + parsed.site.authority() + "\r\n";
  const auto reply = proxy.exchange(
      "GET " + parsed.path + parsed.query + " HTTP/1.1\r\n" + host + upgrade_headers + header + "\r\n\r\n",
      parsed.site.address(), parsed.site.host);
  const auto end = reply.find("\r\n\r\n") + 4;
  return reply.starts_with("HTTP/1.1 101") ? reply.substr(0, end) + websocket_payloads(reply.substr(end))
                                           : reply;
}

// It greets one client, and sends back all that it got once the client has finished.
class GreetingServer {
 public:
  GreetingServer(ProxyRig& proxy, std::uint16_t port) {
    proxy.other_servers[port] = bound_port(listener_.get());
  }
  GreetingServer(const GreetingServer&) = delete;
  GreetingServer& operator=(const GreetingServer&) = delete;
  ~GreetingServer() { ::shutdown(listener_.get(), SHUT_RDWR); }

 private:
  UniqueFd listener_ = listen_loopback(0);
  std::jthread thread_{[this] {
    pollfd called{listener_.get(), POLLIN, 0};
    ::poll(&called, 1, -1);
    const UniqueFd client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!client) return;
    send_all(client.get(), "220 ready\n");
    std::array<char, 4096> buffer{};
    std::string received;
    while (const auto piece = read_some(client.get(), buffer)) received += *piece;
    send_all(client.get(), "got " + received);
  }};
};

void change_rules(ProxyRig& proxy, const std::vector<policy::RuleChange>& changes) {
  proxy.on_gateway([&](gateway::Gateway& gateway) {
    gateway.matcher.set_changes(changes);
    gateway.review.notify_all();
  });
}

}  // namespace

TEST_CASE("over HTTP/2 and WebSocket, only what a rule allows passes, and it is logged first") {
  const std::string protocol = GENERATE("HTTP/2", "WebSocket");
  std::string log_at_arrival;
  ProxyRig proxy{secret_service, [&](const std::string& request) {
                   log_at_arrival = proxy.audit();
                   return echo_request(request);
                 }};
  CHECK_THAT(ask_over(protocol, proxy, "https://api.local/closed"), Has(" 403") && Has("no rule allows"));
  CHECK_THAT(ask_over(protocol, proxy, "https://other.test/open/a"), Has(" 403"));
  CHECK_THAT(ask_over(protocol, proxy, "https://api.local/open/a", "Host: other.test"),
             Has("must all name the same"));
  CHECK_THAT(ask_over(protocol, proxy, "https://api.local/open/a", "X-HTTP-Method-Override: PUT"),
             Has("is never passed on"));
  CHECK(proxy.resolved.empty());
  CHECK_THAT(ask_over(protocol, proxy, "https://api.local/open/a"), Has("GET /open/a\r\n"));
  CHECK_THAT(log_at_arrival, Has(R"("event":"allowed")") && Has("https://api.local/open/a"));
}

TEST_CASE("over HTTP/2 and WebSocket, a rule leads to no private address and no false server") {
  const std::string protocol = GENERATE("HTTP/2", "WebSocket");
  ProxyRig proxy{"allow: [{host: '*.test', methods: '*'}]", echo_request};
  proxy.names["mixed.test"] = {"203.0.113.7", "10.0.0.5"};
  CHECK_THAT(ask_over(protocol, proxy, "https://mixed.test/"), Has(" 403") && Has("private"));
  CHECK(proxy.dialled.empty());
  CHECK_THAT(ask_over(protocol, proxy, "https://site.test/"),
             Has(" 502") && Has("its certificate is refused"));
  CHECK(proxy.server.requests().empty());
}

TEST_CASE("over HTTP/2 and WebSocket, a secret goes only to its own server, and never comes back") {
  const std::string protocol = GENERATE("HTTP/2", "WebSocket");
  ProxyRig proxy{secret_service + std::string{"  allow: [{host: other.test, methods: '*'}]"}, echo_request};
  const auto login = "Authorization: Bearer " + proxy.placeholder();
  CHECK_THAT(ask_over(protocol, proxy, "https://other.test/", login), Has(" 403") && Has("placeholder"));
  CHECK_THAT(ask_over(protocol, proxy, "https://api.local/open/a", "Cookie: " + proxy.placeholder()),
             Has(" 403"));
  CHECK(proxy.dialled.empty());
  CHECK_THAT(ask_over(protocol, proxy, "https://api.local/open/a", login),
             Has("Bearer **************\r\n") && Has("cho: **************") && !Has("the-real-token"));
  CHECK_THAT(proxy.server.requests().back(), Has("\nAuthorization: Bearer the-real-token\r\n"));
  ask_over(protocol, proxy, "https://api.local/open/a", "Sec-WebSocket-Extensions: permessage-deflate");
  CHECK_THAT(proxy.server.requests().back(), !Has("deflate"));
}

TEST_CASE("over HTTP/2 and WebSocket, a provider lets nothing be published but on its own branches") {
  ProxyRig proxy{
      "providers: [{profile: github-publish, url: 'https://site.test', ca_file: ca.pem, repos: [us/repo], "
      "secret: {file: "
      "token}}]"};
  const auto push = [&](const std::string& branch) {
    const auto command = std::string(40, '0') + " " + std::string(40, '1') + " refs/heads/" + branch;
    const auto size = to_hex(std::string{0, static_cast<char>(command.size() + 4)});
    return proxy.over_http2({"--data-binary", size + command + "0000", "--header",
                             "Content-Type: application/x-git-receive-pack-request",
                             "https://site.test/us/repo.git/git-receive-pack"});
  };
  CHECK_THAT(push("main"), !Has("hello"));
  CHECK_THAT(proxy.over_http2({"-X", "PUT", "https://site.test/api/v3/repos/us/repo/pulls/1/merge"}),
             Has(" 403"));
  for (const auto* path : {"/api/graphql", "/api/v3/repos/us/repo", "/us/repo.git/git-receive-pack"})
    CHECK_THAT(ask_over("WebSocket", proxy, std::string{"https://site.test"} + path), Has(" 403"));
  CHECK(proxy.server.requests().empty());
  CHECK_THAT(push("agent/fix"), Has("hello"));
}

TEST_CASE("a rule for GET allows no WebSocket, and the denial gives the command that would") {
  ProxyRig proxy{"allow: [site.test]", echo_request};
  CHECK_THAT(proxy.get("http://site.test/chat", upgrade_headers), Has(" 403"));
  CHECK_THAT(proxy.audit(), Has("sandboxctl allow box site.test --method WEBSOCKET --path"));
  change_rules(proxy, policy::changes_to_allow({"site.test"}, {.methods = {"WEBSOCKET"}}));
  CHECK_THAT(proxy.get("http://site.test/chat", upgrade_headers), Has(" 101"));
}

TEST_CASE("the model declines a WebSocket, and counts requests and tokens over HTTP/2") {
  ProxyRig proxy{"inference: {url: 'http://site.test', secret: {file: token}, max_requests: 1}", [](auto&) {
                   return WebServer::reply(
                       R"({"model":"m","usage":{"prompt_tokens":7,"completion_tokens":3}})",
                       "Content-Type: application/json\r\n");
                 }};
  CHECK_THAT(ask_over("WebSocket", proxy, "https://inference.local/v1/responses"), Has(" 426"));
  CHECK(proxy.dialled.empty());
  const Words post{"--data", "{}", "https://inference.local/v1/chat/completions"};
  CHECK_THAT(proxy.over_http2(post), Has("prompt_tokens"));
  CHECK_THAT(proxy.over_http2(post), Has("budget of 1"));
  CHECK_THAT(proxy.audit(), Has(R"("event":"usage","subject":"m","input_tokens":7,"output_tokens":3)"));
}

TEST_CASE("a WebSocket's messages are scrubbed however they are cut into frames and reads") {
  std::mt19937 random{GENERATE(range(1U, 21U))};
  const std::string message = std::string(random() % 300, 'a') + "the-real-token and the-real-tok";
  std::string frames;
  for (std::size_t at = 0, size = 0; at < message.size(); at += size) {
    size = random() % 200;
    const bool is_last = at + size >= message.size();
    frames += websocket_frame(static_cast<char>((frames.empty() ? 1 : 0) | (is_last ? 0x80 : 0)),
                              message.substr(at, size));
  }
  policy::Scrubber scrubber{{"the-real-token"}};
  gateway::WebSocketScrubber websocket{scrubber};
  std::string output;
  for (std::size_t at = 0, size = 0; at < frames.size(); at += size)
    output += websocket.feed(frames.substr(at, size = 1 + (random() % 9)));
  CHECK(websocket_payloads(output) == scrubber.scrub(message));
  CHECK_THAT(output, !Has("real-token"));
  CHECK_THROWS(websocket.feed(websocket_frame('\xC1', "compressed")));
}

TEST_CASE("TCP carries a server that speaks first, and a client that half-closes") {
  const auto [policy, address] = GENERATE(table<std::string, std::string>(
      {{"allow: [{host: site.test, port: 25, protocol: tcp}]", "site.test:25"},
       {"services: {mail: {url: 'tcp://site.test:25'}}", "mail.local:25"}}));
  ProxyRig proxy{policy};
  const GreetingServer server{proxy, 25};
  ProxyClient client{proxy, address};
  CHECK(client.read_until("\n") == "220 ready\n");
  client.send("any bytes");
  client.finish();
  CHECK(client.read_to_end() == "got any bytes");
  CHECK_THAT(proxy.audit(), Has(R"("event":"allowed","subject":"TCP )" + address));
}

TEST_CASE("TCP that no rule allows is refused and logged, whoever speaks first") {
  ProxyRig proxy{"allow: [site.test, {host: inner.test, port: 5432, protocol: tcp}]"};
  CHECK(ProxyClient{proxy, "site.test:22"}.read_to_end().empty());
  CHECK(proxy.exchange("*1\r\n", "site.test:443").empty());
  CHECK(proxy.resolved.empty());
  CHECK_THAT(proxy.audit(),
             Has("sandboxctl allow box site.test:22 --protocol tcp") && Has("TCP site.test:443"));
  proxy.names["inner.test"] = {"10.0.0.5"};
  CHECK(ProxyClient{proxy, "inner.test:5432"}.read_to_end().empty());
  CHECK(proxy.dialled.empty());
}

TEST_CASE("TLS over TCP must name the host of its rule") {
  ProxyRig proxy{"allow: [{host: site.test, port: 443, protocol: tcp}]"};
  // The client trusts only the gateway, so this shows that it has met the server itself.
  CHECK_THROWS_WITH((ProxyClient{proxy, "site.test:443", "site.test"}), Has("its certificate is refused"));
  CHECK_THROWS_WITH((ProxyClient{proxy, "site.test:443", "other.test"}), !Has("its certificate is refused"));
  CHECK_THAT(proxy.audit(), Has("TLS names 'other.test'"));
}

TEST_CASE("TCP cannot be allowed to a host that has other rules") {
  const std::string tcp = "{host: site.test, port: 22, protocol: tcp}";
  const std::string other =
      GENERATE("allow: [site.test, TCP]", "allow: [{host: '*.test', paths: /a}, TCP]",
               "allow: [TCP]\nproviders: [{profile: github-publish, url: 'https://site.test', repos: a/b}]",
               "allow: [TCP]\ninference: {url: 'https://site.test', secret: {env: KEY}}",
               "allow: [TCP]\nservices: {api: {url: 'https://site.test', secret: {env: KEY}}}");
  INFO(other);
  CHECK_FAILS(policy::read_rules({std::string{other}.replace(other.find("TCP"), 3, tcp)}, {}, {}),
              "site.test");
  std::vector<policy::RuleChange> changes;
  CHECK_FAILS(
      policy::add_change(changes, policy::changes_to_allow({"site.test:22"}, {.protocol = "tcp"}).front(),
                         policy::read_rules({std::string{other}.erase(other.find("TCP"), 3)}, {}, {})),
      "site.test");
  CHECK_FAILS(policy::read_rules({"allow: [{host: '*.test', port: 22, protocol: tcp}]"}, {}, {}), "*.test");
}

TEST_CASE("a denial ends the streams that are open") {
  ProxyRig proxy{"allow: [{host: site.test, port: 25, protocol: tcp}]"};
  const GreetingServer server{proxy, 25};
  ProxyClient client{proxy, "site.test:25"};
  CHECK(client.read_until("\n") == "220 ready\n");
  change_rules(proxy, policy::changes_to_deny({"site.test"}));
  CHECK(client.read_to_end().empty());
  CHECK_THAT(proxy.audit(), Has("the user has denied site.test:25"));
}

TEST_CASE("idle clients make room for a new one") {
  ProxyRig proxy{"allow: [site.test]", echo_request, [](auto& gateway) { gateway.max_clients = 4; }};
  std::list<ProxyClient> idle;
  for (int count = 0; count < 20; ++count) {
    idle.emplace_back(proxy).send(ProxyRig::request("GET http://site.test/"));
    CHECK_THAT(idle.back().read_until("GET /"), Has(" 200"));
  }
  CHECK(idle.front().read_to_end().empty());
}

TEST_CASE("a stream that stalls ends alone") {
  ProxyRig proxy{"allow: [site.test]",
                 [](const std::string& request) {
                   return contains(request, "/stall") ? "HTTP/1.1 200 Fine\r\nContent-Length: 9\r\n\r\npart"
                                                      : WebServer::reply("hello");
                 },
                 [](auto& gateway) { gateway.silence = 1s; }};
  ProxyClient stalled{proxy};
  stalled.send(ProxyRig::request("GET http://site.test/stall"));
  CHECK_THAT(stalled.read_until("part"), Has(" 200"));
  CHECK_THAT(proxy.get("http://site.test/"), Has("hello"));
  CHECK(stalled.read_to_end().empty());
  CHECK_THAT(proxy.audit(), Has("it stayed silent for too long"));
}

}  // namespace sandboxctl::test
