// What a real cluster does not do on demand. tests/cluster has the rest.
#include "backend/kubernetes/pods.h"
#include "base/text.h"
#include "base/utc.h"
#include "net/websocket.h"
#include "support/rig.h"
#include "support/web_server.h"

namespace sandboxctl::test {
namespace {

// The command line, before a stand-in for the API server.
struct FakeCluster {
  explicit FakeCluster(WebServer::Script script)
      : server(std::move(script), "localhost", rig.scratch / "ca.pem") {
    write_text(rig.scratch / "config", R"(
current-context: first
contexts:
- {name: first, context: {cluster: c, user: u}}
- {name: "arn:aws:eks:cluster/x", context: {cluster: c, user: u, namespace: eks}}
- {name: old, context: {cluster: c, user: old}}
users:
- {name: u, user: {token: abc}}
- {name: old, user: {auth-provider: {name: gcp}}}
clusters:
- name: c
  cluster:
    certificate-authority: ca.pem
    server: https://localhost:)" + std::to_string(server.port()) +
                                           "/behind/");
  }

  [[nodiscard]] Finished call(const std::string& engine, const Words& words = {"ls"}) const {
    const auto files = (rig.scratch / "before").string() + "::" + (rig.scratch / "config").string();
    return run(Words{"env", "KUBECONFIG=" + files} + rig.cli(words + Words{"--engine", engine}));
  }

  Rig rig;
  WebServer server;
};

std::string page_with(const std::string& name, const std::string& next) {
  return WebServer::reply(R"({"metadata": {"continue": ")" + next +
                          R"("}, "items": [{"metadata": {"annotations":
    {"sandboxctl.name": "sandboxctl-)" +
                          name + R"(", "sandboxctl.labels": "{\"sandboxctl.format\": \"1\"}"}}}]})");
}

}  // namespace

TEST_CASE("the engine's address picks a context and a namespace, from kubeconfigs that are merged") {
  FakeCluster cluster{[](const std::string&) { return WebServer::reply("{}"); }};
  const auto request_for = [&](const std::string& engine) {
    const auto finished = cluster.call(engine);
    return finished.status == 0 ? cluster.server.requests().back() : finished.err;
  };
  CHECK_THAT(request_for("k8s://"), Has("GET /behind/api/v1/namespaces/default/pods?") &&
                                        Has("Authorization: Bearer abc\r\n") && Has("Host: localhost:"));
  CHECK_THAT(request_for("k8s:///mine"), Has("/namespaces/mine/"));
  CHECK_THAT(request_for("k8s://arn:aws:eks:cluster/x"), Has("/namespaces/eks/"));
  CHECK_THAT(request_for("k8s://arn:aws:eks:cluster/x/mine"), Has("/namespaces/mine/"));
  CHECK_THAT(request_for("k8s://mine"), Has("no context 'mine'") && Has("k8s:///NAMESPACE"));
  CHECK_THAT(request_for("k8s:///a?b"), Has("cannot be a namespace"));
  CHECK_THAT(request_for("k8s://old"), Has("config:9: 'auth-provider' is not supported"));
  write_text(cluster.rig.scratch / "before",
             "\xEF\xBB\xBF{\r\n\t\"users\": [{\"name\": \"u\", \"user\": {\"token\": \"won\"}}]}");
  CHECK_THAT(request_for("k8s://"), Has("Bearer won"));
  write_text(cluster.rig.scratch / "before", "");
  CHECK_THAT(request_for("k8s://"), Has("Bearer abc"));
}

TEST_CASE("a list is read page by page, and a busy server is asked again") {
  int count = 0;
  FakeCluster cluster{[&](const std::string& request) {
    if (++count % 3 != 0) return WebServer::reply("slow down", "", 429);
    return contains(request, "continue=a%2fb") ? page_with("second", "") : page_with("first", "a/b");
  }};
  CHECK_THAT(cluster.call("k8s://").out, Has("first") && Has("second"));
  CHECK(cluster.server.requests().size() == 6);
  CHECK_THAT(cluster.server.requests().front(), Has("limit="));
}

TEST_CASE("a server that stays busy is asked no sooner than it says, until the engine's timeout") {
  FakeCluster cluster{
      [](const std::string&) { return WebServer::reply("slow down", "Retry-After: 60\r\n", 429); }};
  CHECK_THAT(cluster.call("k8s://", {"ls", "--engine-timeout", "2s"}).err, Has("429: slow down"));
  CHECK(cluster.server.requests().size() == 2);
}

TEST_CASE("a create that conflicts is sent again, and its nameplate goes if it fails") {
  int pods = 0;
  FakeCluster cluster{[&](const std::string& request) {
    if (!request.starts_with("POST") || !contains(request, "/pods\r\n")) return WebServer::reply("{}");
    return ++pods < 3 ? WebServer::reply(R"({"reason": "Conflict"})", "", 409)
                      : WebServer::reply(R"({"message": "the third"})", "", 422);
  }};
  CHECK_THAT(cluster.call("k8s://", {"start", "--name", "a"}).err, Has("422: the third"));
  CHECK_THAT(join(cluster.server.requests(), ""),
             Has("DELETE /behind/api/v1/namespaces/default/configmaps/sandboxctl-a\r\n"));
}

TEST_CASE("gc takes a nameplate whose pod never came, once its maker has had time") {
  FakeCluster cluster{[](const std::string& request) {
    if (contains(request, "/pods/")) return WebServer::reply("{}", "", 404);
    const auto plate = [](const std::string& name, const std::string& time) {
      return R"({"metadata": {"name": ")" + name +
             R"(", "labels": {"sandboxctl.pod": "p"}, "creationTimestamp": ")" + time + "\"}}";
    };
    const auto items = plate("old", "2020-01-01T00:00:00Z") + "," + plate("young", utc_now());
    return WebServer::reply(contains(request, "/configmaps?") ? R"({"items": [)" + items + "]}" : "{}");
  }};
  CHECK_THAT(cluster.call("k8s://", {"gc"}).out, Has("configmap/old") && !Has("young"));
  CHECK_THAT(join(cluster.server.requests(), ""),
             Has("DELETE /behind/api/v1/namespaces/default/configmaps/old\r\n"));
}

TEST_CASE("WebSocket messages come whole, however their bytes and frames are cut") {
  using namespace std::string_literals;
  const auto large = random_bytes(70'000, 1);
  const auto bytes = "\x02\x01"s + "a" + "\x89\x02hi" + "\x80\x7e\x01\x00"s + large.substr(0, 256) +
                     "\x82\x7f\0\0\0\0\0\x01\x11\x70"s + large + "\x88\x00\x82\x01z"s;
  const std::size_t piece = GENERATE(1, 3, 1000, 100'000);
  net::websocket::Decoder decoder;
  std::string replies;
  Words messages;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    for (auto& message : decoder.feed(bytes.substr(at, piece), replies))
      messages.push_back(std::move(message));
  }
  CHECK((messages == Words{"a" + large.substr(0, 256), large}));
  CHECK((decoder.is_closed() && replies.size() == 8 && replies.starts_with("\x8a\x82")));
  CHECK_THROWS_AS(net::websocket::Decoder{}.feed("\x82\x7f\x7f\0\0\0\0\0\0\0"s, replies),
                  net::TransportError);
}

TEST_CASE("a pod that has ended itself is told from one that the cluster has ended") {
  const auto has_ended_itself = [](const std::string& reason, const std::string& more) {
    const auto json = wire::Json::parse(
        R"({"status": {"containerStatuses": [{"name": "sandbox", "state": {"terminated": {"exitCode": 137, "reason": ")" +
        reason + R"("}}}])" + more + "}}");
    return backend::kubernetes::read_pod({json, ErrorCode::engine_error}).has_ended_itself;
  };
  const std::string disrupted = R"(, "conditions": [{"type": "DisruptionTarget", "status": "True"}])";
  CHECK(has_ended_itself("OOMKilled", ""));
  CHECK(has_ended_itself("ContainerStatusUnknown", R"(, "reason": "Evicted")"));
  CHECK_FALSE(has_ended_itself("ContainerStatusUnknown", R"(, "reason": "Evicted")" + disrupted));
  CHECK_FALSE(has_ended_itself("Error", disrupted));
  CHECK_FALSE(has_ended_itself("Error", R"(, "reason": "Terminated")"));
  CHECK_FALSE(has_ended_itself("Unknown", ""));
}

TEST_CASE("a time is read with its fraction and its offset") {
  CHECK(parse_utc("1970-01-02T00:00:00Z") == 86'400);
  CHECK(parse_utc("1970-01-02T02:00:00.25+02:00") == 86'400);
  CHECK_FALSE(parse_utc(""));
}

}  // namespace sandboxctl::test
