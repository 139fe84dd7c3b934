#include <random>

#include "net/network.h"
#include "policy/matcher.h"
#include "policy/policy_file.h"
#include "policy/profiles.h"
#include "policy/scrubber.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

std::string verdict_of(const std::string& policy, const std::string& method, const std::string& url) {
  const auto decision = check_request({.policy = Policy{policy}}, method, url);
  return (decision.allowed ? "allowed by " : "denied; ") + decision.rule;
}

bool passes(const std::string& policy, const std::string& url, const std::string& method = "GET") {
  return verdict_of(policy, method, url).starts_with("allowed");
}

}  // namespace

TEST_CASE("a rule goes by host, port, method and path, and all else is denied") {
  const std::string policy = R"(allow:
    - {host: "*.Example.com", methods: [get, POST], paths: [/v1/**, /items/*/name, /exact]}
    - {host: files.test, port: [8443]}
    - plain.test)";
  CHECK(verdict_of(policy, "POST", "https://api.example.com/v1/a/b?c=d") == "allowed by allow[1]");
  for (const auto* url :
       {"http://a.b.EXAMPLE.com./v1/", "https://a.example.com/items/7/name", "https://files.test:8443/",
        "https://a.example.com/x/../exact", "https://a.example.com//%65xact", "https://plain.test"})
    CHECK(passes(policy, url));
  for (const auto* url :
       {"https://example.com/v1/a", "https://badexample.com/v1/a", "https://a.example.com.test/v1/a",
        "https://a.example.com:444/v1/a", "https://a.example.com/v1/../admin", "https://a.example.com/v11",
        "https://a.example.com/items/7/8/name", "https://a.example.com/exact/", "https://files.test/",
        "https://a.example.com/items/7%2F8/name", "https://sub.plain.test/"})
    CHECK_FALSE(passes(policy, url));
  CHECK_FALSE(passes(policy, "https://plain.test/", "POST"));
  CHECK_FALSE(passes("", "https://example.com/"));
  CHECK(passes("registries: [npm]", "https://registry.npmjs.org/@scope%2fname"));
  CHECK_FALSE(passes("registries: [npm]", "https://registry.npmjs.org/name", "PUT"));
  CHECK_FALSE(passes("allow: ['*']", "http://0x7f.1/"));
}

TEST_CASE("the rule that a denial offers does allow the request") {
  for (const auto& [method, url] : {std::pair{"GET", "https://example.com/a%20b"},
                                    {"PUT", "http://example.com:81/a%2Fb"},
                                    {"GET", "https://pypi.org/simple/a/"},
                                    {"POST", "https://[2001:db8::1]/a'b"}}) {
    const auto offer = check_request({.policy = Policy{}}, method, url);
    CHECK_FALSE(offer.allowed);
    CHECK(passes(offer.rule, url, method));
  }
}

TEST_CASE("a path has one form, and one that servers read in different ways is refused") {
  CHECK(net::normal_path("/a/./b//c/../%7e%2f%c3%a9 [") == "/a/b/~%2F%C3%A9%20%5B");
  CHECK(net::normal_path("/a/b/..") == "/a/");
  for (const auto* path :
       {"/..", "/a/%2e%2e/b", "/a/.%2E", "/a/..;/b", "/a/;x/b", "/a/..%2Fb", "/a%2F../b", "/a\\b", "/a%5cb",
        "/a%00", "/a%0d%0a", "/a%2", "/a%zz", "/%252e%252e/a", "/a%252Fb", "/a/..%3b/b"})
    CHECK_FAILS(net::normal_path(path), "is ambiguous");
  CHECK_FAILS(net::parse_url("https://a/b#c"), "is ambiguous");
  CHECK_FAILS(net::parse_url("https://me:password@a/"), "has a login");
  for (const auto* url :
       {"https://a..b/", "https://a b/", "https:///a", "https://[1.2.3.4]/", "https://a%2e/"})
    CHECK_FAILS(net::parse_url(url), "is not a host");
}

TEST_CASE("only public addresses are public") {
  for (const auto* address : {"127.0.0.1",       "10.1.2.3",        "172.31.0.1",    "192.168.0.1",
                              "169.254.169.254", "100.100.100.200", "0.0.0.0",       "224.0.0.1",
                              "255.255.255.255", "168.63.129.16",   "::1",           "::",
                              "fe80::1",         "fe80::1%lo",      "fd00:ec2::254", "::ffff:10.0.0.1",
                              "::10.0.0.1",      "64:ff9b::7f00:1", "2002:7f00:1::", "ff02::1"})
    CHECK_FALSE(net::is_public_address(address));
  for (const auto* address :
       {"203.0.113.7", "172.32.0.1", "2001:db8::1", "::ffff:203.0.113.7", "64:ff9b::cb00:7107"})
    CHECK(net::is_public_address(address));
}

TEST_CASE("the host's own proxy is used, except where no_proxy says") {
  const net::Network network{.proxy_variables = {{"https_proxy", "proxy.test:3128/"},
                                                 {"no_proxy", " .inner.test,one.test:444, 10.0.0.0/8"}}};
  const auto proxy_for = [&](const std::string& url) {
    return network.proxy_for(net::parse_url(url).site).value_or(net::OuterProxy{{.host = "none"}}).site.host;
  };
  for (const auto* url : {"https://a.test", "https://winner.test", "https://one.test"})
    CHECK(proxy_for(url) == "proxy.test");
  for (const auto* url :
       {"http://a.test", "https://a.inner.test", "https://inner.test", "https://one.test:444",
        "https://10.2.3.4", "https://localhost", "https://127.0.0.1"})
    CHECK(proxy_for(url) == "none");
}

TEST_CASE("an error in a policy gives the line and the next step") {
  const auto read = [](const std::string& text) {
    return describe_policy({.policy = Policy{text, "p.yaml"}});
  };
  CHECK_FAILS(read("\nalow: []"), "p.yaml:2: unknown key 'alow'; the nearest is 'allow'");
  CHECK_FAILS(read("allow:\n - host: https://a.test/x"), ":2: host: 'https://a.test/x' is not a host");
  CHECK_FAILS(read("allow:\n - paths: [/a]"), ":2: 'host' is missing");
  CHECK_FAILS(read("allow: [{host: a, paths: [a/b]}]"), "is not a pattern");
  CHECK_FAILS(read("allow: [{host: a, methods: [FETCH]}]"), "is not a method");
  CHECK_FAILS(read("allow: [{host: a, port: 70000}]"), "is not a number that fits");
  CHECK_FAILS(read("registries: [pip]"), "pypi");
  CHECK_FAILS(read("providers: [github]"), "github-read");
  CHECK_FAILS(read("providers: [{profile: github-read, repos: ['acme/*']}]"), "is not a repository");
  CHECK_FAILS(read("providers: [{profile: github-publish, repos: a/b, branch_prefix: ''}]"),
              "start of a branch");
  CHECK_FAILS(read("inference: {url: 'http://a', secret: {env: A, file: b}}"), "exactly one of");
  CHECK_FAILS(read("inference: {url: 'http://a', secret: sk-pasted}"), "must be a map");
  CHECK_FAILS(read("services: {inference: {url: 'http://a'}}"), "is taken");
  CHECK_FAILS(read("filesystem: {landlock: yes}"), "best-effort, strict");
  CHECK_FAILS(read("version: 2"), "reads version 1");
  std::string paths;
  std::string rules;
  for (int count = 0; count < 200; ++count) {
    paths += "/a,";
    rules += "*r,";
  }
  const auto text = "allow: [&r {host: a, paths: [" + paths + "]}, " + rules + "]";
  CHECK_FAILS(read(text), "over 10000 items");
  CHECK(read("\xEF\xBB\xBF"
             "allow:\r\n  - host: a.test\r\n") == read("allow: [a.test]"));
  CHECK(describe_policy({.policy = load_policy(SOURCE_DIR "/examples/policy.yaml")}).size() > 4);
}

TEST_CASE("a provider's repository comes only from a remote on its own host") {
  const auto provider = policy::provider_for("gitlab-read").value_or(policy::Provider{});
  for (const auto* remote :
       {"https://gitlab.com/A/b/c.git", "git@gitlab.com:a/b/c", "ssh://git@gitlab.com:22/a/b/c.git/"})
    CHECK(repositories_among(provider, {remote}) == Words{"a/b/c"});
  for (const auto* remote :
       {"https://gitlab.com.test/a/b", "https://gitlab.com@other.test/a/b", "/srv/a/b", "gitlab.com"})
    CHECK_FAILS(repositories_among(provider, {remote}), "names no repository");
}

TEST_CASE("the scrubber finds a secret of any length at any place") {
  std::mt19937 random{7};
  for (int round = 0; round < 2000; ++round) {
    const auto secret = to_hex(random_bytes(64, random())).substr(0, 8 + (random() % 100));
    const std::string before(random() % 200, '-');
    const std::string after(random() % 3, '-');
    const policy::Scrubber scrubber{{secret, std::string(8 + (random() % 100), 'z')}};
    REQUIRE(scrubber.scrub(std::string{before}.append(secret).append(after)) ==
            std::string{before}.append(secret.size(), '*').append(after));
  }
}

TEST_CASE("the scrubber finds a secret in each form, however the stream is cut") {
  const std::string secret = "s3cret/token+with\"marks";
  std::string text =
      "plain " + secret + R"( json s3cret\/token+with\"marks url s3cret%2Ftoken%2Bwith%22marks s3cret/to)";
  for (const auto* user : {"a:", "ab:", "abc:"}) text += " " + to_base64(user + secret);
  const auto whole = policy::Scrubber{{secret}}.scrub(text);
  CHECK(whole.size() == text.size());
  CHECK(whole.find("s3cret") == text.find("s3cret/to "));
  CHECK(std::ranges::count(whole, '*') > 6 * std::ssize(secret));
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    policy::Scrubber scrubber{{secret}};
    std::string streamed;
    for (std::size_t at = 0, size = 0; at < text.size(); at += size)
      streamed += scrubber.feed(std::string_view{text}.substr(at, size = 1 + (random() % 12)));
    REQUIRE(streamed.append(scrubber.finish()) == whole);
  }
  CHECK(policy::Scrubber{{secret}}.feed("data: event\n\n") == std::string_view{"data: event\n\n"});
}

TEST_CASE("the model is set, and the rest of the body stays as it is") {
  CHECK(policy::with_model(R"( {"z":1, "MODEL":"a","a":{"model":"}\\"},"mod\u0065l":["b"], "models":[]} )",
                           "m") == R"({"model":"m","z":1,"a":{"model":"}\\"}})");
  CHECK(policy::with_model("{ }", "m") == R"({"model":"m"})");
  for (const auto* body : {"[]", "{", R"({"a":1}{"model":"b"})", ""})
    CHECK_FAILS(policy::with_model(body, "m"), "not a JSON");
}

}  // namespace sandboxctl::test
