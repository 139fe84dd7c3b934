// These test the proxy with HTTP/1.1.
#include "base/socket.h"
#include "gateway/egress_acceptor.h"
#include "policy/policy_file.h"
#include "support/proxy_rig.h"

namespace sandboxctl::test {
namespace {

constexpr auto open_policy = "allow: [{host: '*', methods: '*'}]";
constexpr auto service_policy =
    "services: {api: {url: 'https://site.test/base', ca_file: ca.pem, secret: {file: token, as: TOKEN}}}";

async::Task<> take_a_turn() { co_await async::yield(); }

}  // namespace

TEST_CASE("an error that ends one of the gateway's loops is in the audit log") {
  ProxyRig proxy{open_policy};
  proxy.get("http://broken.test/");
  CHECK_THAT(proxy.audit(), Has(R"("event":"failed")") && Has("the resolver broke"));

  const auto refuse = []() -> UniqueFd { throw std::logic_error{"the dialer broke"}; };
  policy::AuditLog log{proxy.rig.scratch / "audit", proxy.matcher.rules};
  tls::CertificateAuthority authority{tls::CertificateAuthority::generate("test")};
  async::Loop loop;
  gateway::Gateway gateway{proxy.matcher, authority, log, {}};
  gateway::EgressAcceptor acceptor{gateway, std::make_shared<client::Client>("box", refuse, "")};
  auto [ours, theirs] = make_socket_pair();
  write_all(theirs.get(), "{}\nnot JSON\n", "the events");
  loop.run(acceptor.listen(std::move(ours)));
  CHECK_THAT(proxy.audit(), Has("the link to the sandbox"));
  CHECK(eventually([&] {
    loop.run(take_a_turn());
    return contains(proxy.audit(), "the dialer broke");
  }));
}

TEST_CASE("a private address is refused after resolving, and a denied name is not even resolved") {
  ProxyRig proxy{"allow: ['*.test']\nservices: {inner: {url: 'http://inner.test'}}"};
  proxy.names["inner.test"] = {"10.0.0.5"};
  proxy.names["mixed.test"] = {"203.0.113.7", "169.254.169.254"};
  CHECK_THAT(proxy.get("http://data.elsewhere/"),
             Has("403 sandboxctl: no rule allows GET http://data.elsewhere/"));
  CHECK(proxy.resolved.empty());
  CHECK_THAT(proxy.get("http://inner.test/"), Has("403") && Has("private") && !Has("services"));
  CHECK_THAT(proxy.get("http://mixed.test/"), Has("403"));
  CHECK_THAT(proxy.get("http://absent.test/"), Has("502") && Has("does not resolve"));
  CHECK(proxy.dialled.empty());
  CHECK_THAT(proxy.audit(), Has(R"("rule":"services: {NAME: {url: \"http://inner.test\"}}")"));

  // The service's connection is not one that a rule can reuse.
  const auto both = proxy.exchange(ProxyRig::request("GET http://inner.local/") +
                                   ProxyRig::request("GET http://inner.test/"));
  CHECK_THAT(both, Has("hello") && Has("private"));
  proxy.resolved.clear();
  CHECK_THAT(proxy.get("http://site.test/"), Has("hello"));
  CHECK(proxy.resolved == Words{"site.test"});
  CHECK(proxy.dialled == Words{"10.0.0.5", "203.0.113.7"});
}

TEST_CASE("what is sent is the form that was matched, on one kept connection") {
  ProxyRig proxy{open_policy};
  const auto replies =
      proxy.exchange(ProxyRig::request("GET http://SITE.test/a/../%62?c=%2e",
                                       "Connection: x-hop\r\nX-Hop: 1\r\nProxy-Authorization: a\r\n\r\n") +
                     ProxyRig::request("PUT http://site.test/",
                                       "Transfer-Encoding: chunked\r\nExpect: "
                                       "100-continue\r\n\r\n2;x\r\nab\r\n1\r\nc\r\n0\r\nT: 1\r\n\r\n"));
  CHECK(replies == WebServer::reply("hello") + "HTTP/1.1 100 Continue\r\n\r\n" + WebServer::reply("hello"));
  CHECK(proxy.server.requests() ==
        Words{"GET /b?c=%2e\r\nHost: site.test\r\n\r\n",
              "PUT /\r\nHost: site.test\r\nTransfer-Encoding: chunked\r\n\r\nabc"});
  CHECK(proxy.dialled.size() == 1);
}

TEST_CASE("ambiguous framing never reaches a server") {
  ProxyRig proxy{open_policy};
  const auto hidden = "\r\n\r\n0\r\n\r\n" + ProxyRig::request("GET http://site.test/hidden");
  for (const std::string framing :
       {"Content-Length: 5\r\nTransfer-Encoding: chunked", "Transfer-Encoding: chunked\r\nContent-Length: 5",
        "Content-Length: 5\r\nContent-Length: 5", "Content-Length: +5", "Content-Length: 5, 5",
        "Transfer-Encoding: identity", "Transfer-Encoding: gzip, chunked", "Transfer-Encoding : chunked",
        "Transfer-Encoding:\r\n chunked", "A: b\nTransfer-Encoding: chunked",
        "A: b\rTransfer-Encoding: chunked", "Content-Length: 99999999999999999999"}) {
    INFO(framing);
    CHECK(proxy.exchange(ProxyRig::request("POST http://site.test/", framing + hidden))
              .starts_with("HTTP/1.1 400"));
  }
  CHECK_THAT(proxy.get("http://site.test/", "A: " + std::string(70 * KiB, 'a') + "\r\n"), Has("400"));
  CHECK_THAT(proxy.get("http://site.test/", "Content-Length: 2\r\n\r\n"), Has("may have no body"));
  CHECK_THAT(proxy.get("http://site.test/", "X_HTTP_Method_Override: DELETE\r\n"), Has("is never passed on"));
  CHECK_THAT(proxy.get("http://site.test/", "Host: site.test\r\n"), Has("the one Host header"));
  CHECK_THAT(proxy.exchange("GET http://site.test/a/%2e%2e/b HTTP/1.1\r\nHost: site.test\r\n\r\n"),
             Has("is ambiguous"));
  CHECK(proxy.dialled.empty());
  CHECK_THAT(proxy.exchange(ProxyRig::request("POST http://site.test/",
                                              "Transfer-Encoding: chunked\r\n\r\n1\r\nabc\r\n0\r\n\r\n")),
             Has("400"));
  CHECK(proxy.server.requests().empty());
}

TEST_CASE("CONNECT, TLS and Host must agree, and a server's certificate is verified") {
  ProxyRig proxy{R"(
    allow: ['*']
    services: {api: {url: 'https://site.test', ca_file: ca.pem}, alias: {url: 'https://203.0.113.7', ca_file: ca.pem}})"};
  proxy.names["203.0.113.7"] = {"203.0.113.7"};
  const auto ask = [&](const std::string& tunnel, const std::string& target, const std::string& host) {
    return proxy.exchange("GET " + target + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n", tunnel + ":443",
                          tunnel);
  };
  CHECK_THAT(ask("api.local", "/", "other.test"), Has("must all name the same"));
  CHECK_THAT(ask("api.local", "/", "api.local:444"), Has("must all name the same"));
  CHECK_THAT(ask("other.test", "https://api.local/", "api.local"), Has("must all name the same"));
  CHECK_THROWS(proxy.exchange("", "api.local:443", "other.test"));
  CHECK(eventually(
      [&] { return contains(proxy.audit(), R"("event":"denied","subject":"CONNECT api.local:443")"); }));
  CHECK(proxy.dialled.empty());

  CHECK_THAT(ask("site.test", "/", "site.test"), Has("502") && Has("its certificate is refused"));
  CHECK_THAT(ask("alias.local", "/", "alias.local"), Has("502") && Has("mismatch"));
  CHECK(proxy.server.requests().empty());
  CHECK_THAT(ask("api.local", "/", "API.local:443"), Has("hello"));
}

TEST_CASE("a placeholder works only in its own header, and an echo is scrubbed") {
  ProxyRig proxy{service_policy, [](const std::string& request) {
                   if (contains(request, "/brotli"))
                     return WebServer::reply(request, "Content-Encoding: br\r\n");
                   if (contains(request, "/broken"))
                     return WebServer::reply(request, "Content-Encoding: gzip\r\n");
                   if (contains(request, "/gzip"))
                     return WebServer::reply(
                         run({"gzip"}, request + std::string(MiB, ' ')).out + run({"gzip"}, request).out,
                         "Content-Encoding: gzip\r\n");
                   return "HTTP/1.1 200 the-real-token\r\nConnection: close\r\n\r\n" + request;
                 }};
  const auto& credential = proxy.matcher.rules.services.at(0).credential;
  const auto own = proxy.matcher.placeholders.of(credential);
  const auto login = "Authorization: Bearer " + own + "\r\n";
  for (const auto* path : {"plain", "gzip"}) {
    CHECK_THAT(proxy.get(std::string{"http://api.local/"} + path, login + "Range: bytes=0-3\r\n"),
               Has("Bearer **************\r\n") && !Has("the-real-token"));
    CHECK_THAT(proxy.server.requests().back(),
               Has("GET /base/") && Has("Bearer the-real-token\r\n") && !Has("Range"));
  }
  CHECK_THAT(proxy.get("http://api.local/brotli", login), Has("502") && !Has("the-real-token"));
  CHECK_THAT(proxy.get("http://api.local/broken", login), !Has("the-real-token") && !Has("0\r\n\r\n"));
  CHECK_THAT(proxy.get("http://api.local/the-real-token"), !Has("Authorization"));
  CHECK_THAT(proxy.audit(), Has("api.local/**************") && !Has("the-real-token"));

  const auto sent = proxy.server.requests().size();
  for (const auto& header :
       {"Cookie: " + own, "Authorization: Bearer " + own + "x", "Authorization: a b " + own,
        "Authorization: Bearer " + policy::Placeholders{"another sandbox"}.of(credential)})
    CHECK_THAT(proxy.get("http://api.local/", header + "\r\n"), Has("403") && Has("placeholder"));
  CHECK_THAT(proxy.get("http://api.local/?key=" + own), Has("placeholder"));
  CHECK(proxy.server.requests().size() == sent);
}

TEST_CASE("a command's secret is read again when it expires, or is refused") {
  const std::string lifetime = GENERATE("1ms", "1h");
  ProxyRig proxy{"services: {api: {url: 'http://site.test', secret: {command: [cat, token], expires: " +
                     lifetime + "}}}",
                 [](const std::string& request) {
                   return WebServer::reply("", "", contains(request, "/old") ? 401 : 200);
                 }};
  const auto sent_to = [&](const std::string& path) {
    proxy.get("http://api.local" + path);
    return proxy.server.requests().back();
  };
  CHECK_THAT(sent_to("/"), Has("Bearer the-real-token"));
  write_text(proxy.rig.scratch / "token", "the-next-token");
  if (lifetime == "1h") CHECK_THAT(sent_to("/old"), Has("Bearer the-real-token"));
  CHECK(eventually([&] { return contains(sent_to("/"), "Bearer the-next-token"); }));
}

TEST_CASE("inference.local sets the key and the model, and its budget outlasts a restart") {
  const std::string policy =
      "inference: {url: 'http://site.test/openai/v2', model: ours, secret: {file: token}, max_requests: 2}";
  ProxyRig proxy{policy};
  const auto post = [&](const std::string& path) {
    return proxy.exchange(ProxyRig::request(
        "POST http://inference.local" + path,
        "Authorization: Bearer any\r\nOpenAI-Project: a\r\nContent-Length: 13\r\n\r\n{\"model\":\"a\"}"));
  };
  CHECK_THAT(post("/v1/files"), Has("403"));
  CHECK_THAT(post("/v1/responses?model=a"), Has("hello"));
  CHECK_THAT(proxy.server.requests().back(),
             Has("POST /openai/v2/responses\r\n") && Has("authorization: Bearer the-real-token") &&
                 Has(R"({"model":"ours"})") && !Has("Project") && !Has("any"));
  CHECK_THAT(post("/v1/messages"), Has("hello"));
  CHECK_THAT(proxy.server.requests().back(), Has("x-api-key: the-real-token") && !Has("Bearer"));
  CHECK_THAT(post("/v1/messages"), Has("budget of 2"));
  policy::PolicyMatcher again{policy::read_rules({policy}, {}, {}), "seed",
                              proxy.rig.scratch / "request_count"};
  CHECK_FAILS(again.route({"POST", net::parse_url("https://inference.local/v1/messages")}).charge(),
              "budget of 2");
}

}  // namespace sandboxctl::test
