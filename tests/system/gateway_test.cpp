#include <csignal>
#include <set>

#include "backend/exec_backend.h"
#include "base/text.h"
#include "policy/audit.h"
#include "support/faulty_engine.h"
#include "support/rig.h"
#include "support/web_server.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

// A sandbox whose one way out is the service api.local, which echoes each request.
struct UnderPolicy {
  UnderPolicy() { write_text(rig.scratch / "token", "the-real-token"); }

  [[nodiscard]] Spec spec(Spec more = {}, const std::string& more_policy = {}) const {
    more.image = devcontainer;
    more.policy = {"services: {api: {url: 'https://localhost:" + std::to_string(server.port()) +
                       "', ca_file: ca.pem, rules: [{methods: '*', paths: /open/**}], secret: {file: token, "
                       "as: TOKEN}}}\n" +
                       more_policy,
                   rig.scratch / "policy.yaml"};
    return rig.complete(more);
  }

  [[nodiscard]] std::string audit(const Words& flags = {}) const {
    return output_of(rig.cli(Words{"audit", rig.name} + flags));
  }

  Rig rig;
  WebServer server{[](const std::string& request) { return WebServer::reply(request); }, "localhost",
                   rig.scratch / "ca.pem"};
};

constexpr auto call_api = R"(curl -fsS -H "Authorization: Bearer $TOKEN" https://api.local/open/a)";

}  // namespace

TEST_CASE("a rollback and a resume keep the policy, the placeholders and the audit log") {
  UnderPolicy setup;
  auto box =
      setup.rig.start(setup.spec({.route = GENERATE(Route::automatic, Route::tunnel), .durable = true}));
  box.detach();
  const auto placeholder = sh(box, "echo $TOKEN");
  box.checkpoint();
  sh(box, call_api);
  box.rollback();
  sh(box, call_api);
  raw_backend()->stop(box.info().container_id);
  box.resume();
  sh(box, call_api);
  CHECK(sh(box, "echo $TOKEN") == placeholder);
  CHECK_THAT(box.shell("curl -fsS https://api.local/closed").err, Has("403"));
  CHECK(setup.server.requests().size() == 3);
  const auto log = setup.rig.manager.audit(setup.rig.name);
  CHECK(std::ranges::count(log, "allowed", &AuditEntry::event) == 3);
  CHECK(eventually([&] { return setup.rig.gateways().size() == 1; }));
}

TEST_CASE("the gateway is the one way out, by either route, and its log outlasts it") {
  UnderPolicy setup;
  auto box = setup.rig.start(setup.spec({.route = GENERATE(Route::automatic, Route::tunnel)}));
  CHECK_THAT(sh(box, call_api), Has("Bearer **************"));
  CHECK_THAT(setup.server.requests().at(0), Has("Bearer the-real-token"));
  CHECK(sh(box,
           "head -c 20M /dev/urandom >big; curl -fsS -T big http://api.local/open/big | tail -c 20M | cmp - "
           "big")
            .empty());
  CHECK(sh(box, "curl -fsS -Z --parallel-immediate 'https://api.local/open/[1-12]' | grep -c GET") == "12\n");
  CHECK_THAT(sh(box, "curl -sS https://api.local/closed"),
             Has("no rule allows GET https://api.local/closed") && !Has("paths"));

  if (is_on_cluster()) {
    CHECK(box.shell("curl -k -m 1 --noproxy '*' https://$KUBERNETES_SERVICE_HOST").exit_code == 28);
  } else {
    // With no interface and no route but the loopback's, no packet can leave, to a name server or anywhere.
    CHECK(
        sh(box, "ls /sys/class/net; tail -n +2 /proc/net/route; grep -v ' lo$' /proc/net/ipv6_route; true") ==
        "lo\n");
  }
  const auto direct = "curl -sS --noproxy '*' http://127.0.0.1:" + std::to_string(setup.server.port());
  CHECK(box.shell(direct).exit_code == 7);
  CHECK(box.shell("curl -sS --noproxy '*' https://other.example/").exit_code == 6);
  box.shell("echo my-password", {.sensitive = true});

  Program follower{setup.rig.cli({"audit", setup.rig.name, "--follow"})};
  follower.expect("[sensitive]");
  box.stop();
  CHECK_THAT(follower.finish().out, Has("  stop  "));
  CHECK(eventually([&] { return setup.rig.gateways().empty(); }));
  CHECK(setup.rig.leftovers() == "\n" + (setup.rig.state / "audit").string());
  CHECK_THAT(setup.audit(), Has("command  shell default: curl -fsS") && !Has("my-password") &&
                                Has("allowed  GET https://api.local/open/a  (services.api[1])"));
  CHECK_THAT(setup.audit({"--denied"}),
             Has(R"(hint: services.api.rules: [{paths: ["/closed"]}])") && !Has("allowed"));
  CHECK_THAT(setup.audit({"--denied", "--json"}),
             Has(R"("subject":"GET https://api.local/closed")") && Has(R"("subject":"DNS other.example")"));
}

TEST_CASE("a dial that the kernel refuses is logged, and one to the sandbox's own loopback is not") {
  UnderPolicy setup;
  auto box = setup.rig.start(setup.spec());
  sh(box, "env -i curl -s http://api.local/closed; ! (: </dev/tcp/127.0.0.1/5432)");
  CHECK_THAT(box.shell("(: </dev/tcp/api.local/5432)").err, Has("Connection refused"));
  CHECK(eventually([&] { return contains(setup.audit({"--denied"}), "TCP api.local"); }));
  const auto log = setup.rig.manager.audit(setup.rig.name);
  CHECK(std::ranges::count(log, "TCP api.local", &AuditEntry::subject) == 1);
  CHECK_THAT(setup.audit(), !Has("bare address"));
  if (is_on_cluster()) return;
  // Opening a UDP socket only asks the routing table.
  CHECK_THAT(box.shell("(: </dev/udp/192.0.2.1/80)").err, Has("unreachable"));
  CHECK(eventually([&] { return contains(setup.audit({"--denied"}), "a connection to a bare address"); }));
}

TEST_CASE("a client that knows no proxy and no variable reaches the gateway, and its own servers") {
  UnderPolicy setup;
  const auto port = std::to_string(setup.server.port());
  auto spec = setup.spec({.route = GENERATE(Route::automatic, Route::tunnel)});
  spec.policy = {"services: {api: {url: 'https://localhost:" + port + "', ca_file: ca.pem}, " +
                     "raw: {url: 'tcp://127.0.0.1:" + port + "'}}",
                 setup.rig.scratch / "policy.yaml"};
  auto box = setup.rig.start(spec);
  CHECK_THAT(sh(box, "env -i curl -fsS https://api.local/a http://api.local/b"),
             Has("GET /a") && Has("GET /b"));
  CHECK_THAT(sh(box, R"(python3 -c '
import socket
with socket.create_connection(("raw.local", )" +
                         port + R"()) as raw:
    raw.sendall(b"GET /half-closed HTTP/1.1\r\n\r\n")
    raw.shutdown(socket.SHUT_WR)
    print(raw.makefile().read())')"),
             Has("200 Fine") && Has("GET /half-closed"));

  const auto connect =
      "exec 3<>/dev/tcp/raw.local/" + port + R"(; printf 'GET / HTTP/1.1\r\n\r\n' >&3; head -1 <&3)";
  CHECK_FAILS(setup.rig.manager.deny(box.name(), {"raw"}), "write raw.local");
  setup.rig.manager.deny(box.name(), {"raw.local"});
  CHECK_THAT(box.exec({"bash", "-c", connect}).out, !Has("200"));
  setup.rig.manager.allow(box.name(), {"raw.local"});
  CHECK_THAT(box.exec({"bash", "-c", connect}).out, Has("200"));

  box.spawn({"python3", "-m", "http.server", "8000"});
  box.wait_for_port(8000);
  CHECK(sh(box,
           "for host in localhost app.localhost 127.0.0.1 0.0.0.0 $HOSTNAME; do "
           "curl -fsS -o /dev/null -w '%{http_code} ' http://$host:8000/; done") == "200 200 200 200 200 ");
}

TEST_CASE("allow and deny change the rules at once and for good, and audit groups the repeats") {
  UnderPolicy setup;
  const auto& rig = setup.rig;
  auto box = rig.start(setup.spec());
  CHECK(run(rig.cli({"deny", rig.name, "api.local"})).status == 0);
  ::kill(setup.rig.gateways().at(0), SIGKILL);
  REQUIRE(eventually([&] { return box.info().gateway == "stopped"; }));
  CHECK_THAT(sh(box, "curl -sS 'https://api.local/open/a?try=[1-62]'"), Has("the user has denied"));
  CHECK(setup.server.requests().empty());
  CHECK_THAT(setup.audit({"--denied"}),
             Has("/open/a?try=1  [62 times]") && !Has("try=2") &&
                 Has("to allow it now: sandboxctl allow " + rig.name + " api.local"));
  CHECK_THAT(setup.audit({"--all"}), Has("try=62"));
  CHECK(run(rig.cli({"allow", rig.name, "api.local"})).status == 0);
  sh(box, call_api);

  CHECK(box.shell("getent hosts docs.example").exit_code == 2);
  CHECK(output_of(rig.cli({"allow", rig.name, "docs.example", "--json"})) ==
        R"({"allowed":["docs.example"]})");
  CHECK_THAT(sh(box, "getent hosts docs.example"), Has("127.128."));
  CHECK_THAT(setup.audit(),
             Has("rule     deny api.local") && Has("rule     allow GET, HEAD /** on docs.example"));
  CHECK_FAILS(rig.manager.allow(rig.name, {"docs.example:22"}, {.protocol = "tcp"}), "would bypass");
  CHECK_FAILS(rig.manager.allow(rig.name, {"https://docs.example/"}), "with no scheme");
  CHECK_FAILS(rig.manager.allow(rig.name, {"127.0.0.1:8000"}), "private");
  box.stop();
  const auto plain = rig.start();
  CHECK_FAILS(rig.manager.allow(rig.name, {"docs.example"}), "has no policy to change");
}

TEST_CASE("a killed gateway leaves no network, until the next call starts it again") {
  UnderPolicy setup;
  auto box = setup.rig.start(setup.spec());
  const auto kill_gateway = [&] {
    REQUIRE(setup.rig.gateways().size() == 1);
    ::kill(setup.rig.gateways().front(), SIGKILL);
    REQUIRE(eventually([&] { return box.info().gateway == "stopped"; }));
  };
  kill_gateway();
  CHECK_THAT(output_of(setup.rig.cli({"ls"})), Has("none (gateway stopped)"));
  const auto behind_our_back = raw_backend()->open_stream(
      box.info().container_id,
      {"/usr/bin/curl", "-fsS", "--stderr", "-", "-x", "127.0.0.1:29518", "http://api.local/open/a"});
  std::string said;
  std::array<char, 256> buffer{};
  while (const auto bytes = read_some(behind_our_back.get(), buffer)) said += *bytes;
  CHECK_THAT(said, Has("curl: "));
  CHECK(setup.server.requests().empty());

  CHECK_THAT(sh(box, call_api), Has("Bearer ****"));
  CHECK(box.info().gateway == "running");

  kill_gateway();
  fs::rename(setup.rig.scratch / "token", setup.rig.scratch / "away");
  const auto without =
      run(setup.rig.cli({"shell", setup.rig.name, "-c", std::string{"echo ran; "} + call_api}));
  CHECK((without.status != 0 && without.out == "ran\n"));
  CHECK_THAT(without.err, Has("has no network") && Has("cannot read the secret"));
  CHECK_THAT(output_of(setup.rig.cli({"logs", setup.rig.name})),
             Has("gateway info: serving " + setup.rig.name) && Has("gateway error: cannot read the secret") &&
                 Has("echo ran"));
  fs::rename(setup.rig.scratch / "away", setup.rig.scratch / "token");
  CHECK(run(setup.rig.cli({"exec", setup.rig.name, "--", "bash", "-c", call_api})).status == 0);
  CHECK(eventually([&] { return contains(setup.audit(), "echo ran"); }));
}

TEST_CASE("the log is followed until a late gateway's last entry, and not past a killed one's") {
  UnderPolicy setup;
  auto box = setup.rig.start(setup.spec());
  const auto gateway = setup.rig.gateways().at(0);
  ::kill(gateway, SIGSTOP);
  box.stop();
  const policy::AuditReader log{fs::directory_iterator{setup.rig.state / "audit" / setup.rig.name}->path()};
  CHECK(log.has_writer());

  Program follower{setup.rig.cli({"audit", setup.rig.name, "--follow"})};
  follower.expect("  start  ");
  const int signal = GENERATE(SIGCONT, SIGKILL);
  ::kill(gateway, signal);
  CHECK(contains(follower.finish().out, "  stop  ") == (signal == SIGCONT));
  CHECK(eventually([&] { return !log.has_writer(); }));
}

TEST_CASE("a fork and a pooled sandbox have placeholders and an authority of their own") {
  UnderPolicy setup;
  const auto pool = setup.rig.manager.pool(setup.spec(), {.size = 1});
  auto parent = pool.start();
  CHECK(parent.info().gateway == "running");
  const std::string identity = "echo $TOKEN; md5sum <$SSL_CERT_FILE";
  const auto own = sh(parent, "export COPY=$TOKEN; " + identity);
  auto forks = is_on_cluster() ? std::vector<Sandbox>{} : parent.fork(2);
  pool.fill();
  auto unnamed = setup.spec();
  unnamed.name.clear();
  forks.push_back(setup.rig.manager.start(unnamed));
  std::set<std::string> lines;
  for (auto& box : forks) {
    const auto theirs = sh(box, identity);
    for (const auto line : split(trim(theirs), '\n')) {
      CHECK_FALSE(contains(own, line));
      CHECK(lines.emplace(line).second);
    }
    CHECK_THAT(sh(box, call_api), Has("Bearer ****"));
    CHECK(
        box.shell("TOKEN=" + own.substr(0, own.find('\n')) + " bash -c " + shell_quote(call_api)).exit_code ==
        22);
  }
  if (!is_on_cluster()) CHECK(sh(forks.front(), "test $COPY = $TOKEN").empty());
}

TEST_CASE("Landlock stops a write that file modes allow, also after a restart") {
  UnderPolicy setup;
  const auto folder = setup.rig.folder("work");
  auto box =
      setup.rig.start(setup.spec({.mounts = {{folder}}, .root = GENERATE(false, true), .durable = true},
                                 "filesystem: {landlock: strict}"));
  CHECK(box.info().landlock_abi > 0);
  CHECK(box.info().mounts.at(0).mode == MountMode::copy);
  CHECK(sh(box, "stat -c %a /var/tmp; echo a >a; mkdir d; mv a d/; : >/tmp/a; : >~/a; : >/dev/null") ==
        "1777\n");
  CHECK_THAT(box.shell(": >/var/tmp/a").err, Has("Permission denied"));
  CHECK_FAILS(box.write_file("/var/tmp/a", "b"), "permission_denied");
  CHECK(box.diff().changes.size() == 1);
  if (is_on_cluster() || is_on_local_engine()) return;

  output_of({"docker", "restart", setup.rig.container});
  auto again = setup.rig.manager.attach(setup.rig.name);
  CHECK(eventually(
      [&] { return failure_of([&] { again.shell("true"); }) == "no error" && again.shell(call_api).ok(); }));
  CHECK_THAT(again.exec({"touch", "/var/tmp/a"}).err, Has("Permission denied"));
}

TEST_CASE("where seccomp hides Landlock, strict refuses to start and best-effort says so", "[docker]") {
  UnderPolicy setup;
  const auto profile = wire::dump(
      R"(seccomp={"defaultAction":"SCMP_ACT_ALLOW","syscalls":[{"names":["landlock_create_ruleset"],"action":"SCMP_ACT_ERRNO"}]})");
  FaultyEngine engine{setup.rig.scratch / "engine.sock", [&](std::size_t, std::string& call) {
                        const auto at = call.find(R"("no-new-privileges")");
                        if (at == std::string::npos) return FaultyEngine::Action{};
                        call.insert(at, profile + ",");
                        const auto length = call.find("Content-Length: ") + 16;
                        call.replace(length, call.find('\r', length) - length,
                                     std::to_string(call.size() - call.find("\r\n\r\n") - 4));
                        return FaultyEngine::Action{};
                      }};
  const Manager manager{{.engine = engine.url(), .state_dir = setup.rig.state}};
  CHECK_FAILS(manager.start(setup.spec({}, "filesystem: {landlock: strict}")), "Landlock cannot be enforced");
  CHECK(setup.rig.leftovers() == "\n" + (setup.rig.state / "audit").string());
  auto box = manager.start(setup.spec({}, "filesystem: {landlock: best-effort}"));
  CHECK(box.info().landlock_abi == 0);
  CHECK_THAT(box.info().warnings.at(0), Has("Landlock is not applied"));
  CHECK(box.shell(": >/var/tmp/a").ok());
}

TEST_CASE("a start that could not keep its policy is refused") {
  UnderPolicy setup;
  const auto& rig = setup.rig;
  const auto start = [&](const Spec& spec, const std::string& more = {}) {
    return rig.start(setup.spec(spec, more));
  };
  CHECK_FAILS(start({.network = "bridge"}),
              is_on_cluster() || is_on_local_engine() ? "cannot work" : "can join no network");
  CHECK_FAILS(start({.route = Route::tcp}), is_on_cluster() ? "cannot work" : "no port on the host");
  CHECK_FAILS(start({.cap_add = {"sys_admin"}}), "no policy can be enforced");
  CHECK_FAILS(start({.sudo = true}, "filesystem: {landlock: strict}"), "cannot be used with --sudo");
  CHECK_FAILS(start({.mounts = {{rig.scratch / "token"}}}), "it holds the secret");
  CHECK_FAILS(start({}, "filesystem: {landlock: strict, read_write: [/absent]}"), "/absent: No such file");
  CHECK_FAILS(start({}, "inference: {url: 'http://localhost', secret: {command: ['false']}}"),
              "ended with status 1");
  CHECK_FAILS((Manager{{.state_dir = rig.state, .program = "/absent"}}.start(setup.spec())),
              "not at /absent");

  const auto project = rig.folder("project");
  fs::create_directory_symlink(rig.folder("outside"), project / "link");
  const auto run_with = [&](const std::string& mount, const Words& flags) {
    write_text(project / "sandbox.yaml", "mounts: [" + mount + "]");
    return run(
        Words{"env", "KEY=the-real-key"} +
        rig.cli(Words{"run", "-f", project / "sandbox.yaml", "-c", "true"} + rig.spec_flags() + flags));
  };
  for (const auto* mount : {"../outside", "link"}) {
    CHECK_THAT(run_with(mount, {"--provider", "none"}).err, Has("outside its folder"));
    CHECK(run_with(mount, {}).status == 0);
  }
  CHECK(run_with(".", {"--provider", "none"}).status == 0);
  write_text(project / "policy.yaml", "inference: {url: 'http://localhost', secret: {env: KEY}}");
  CHECK_THAT(run_with(".", {"--policy", project / "policy.yaml", "--env", "KEY"}).err,
             Has("would hand the secret"));
  CHECK(rig.leftovers() == "\n" + (rig.state / "audit").string());
}

TEST_CASE("policy check validates a file, and answers for a request") {
  const Rig rig;
  const std::string file = rig.scratch / "policy.yaml";
  write_text(file, "allow: [a.test]");
  const auto check = [&](const Words& words) {
    const auto done = run(rig.cli(Words{"policy", "check"} + words));
    return std::to_string(done.status) + " " + done.out + done.err;
  };
  CHECK(check({file}) == "0 allow[1]: GET, HEAD /** on a.test\n");
  CHECK(check({file, "https://a.test/b"}) == "0 allowed by allow[1]\n");
  CHECK_THAT(check({file, "put", "https://a.test/b"}), Has("1 denied: ") && Has("methods: [PUT]"));
  CHECK_THAT(
      check({"--provider", "github-publish:a/b", "POST", "https://github.com/a/b.git/git-receive-pack"}),
      Has("0 allowed by github-publish, if it only"));
  CHECK_THAT(check({file, "GET", "a.test"}), Has("125 error: policy takes"));
  write_text(file, "alow: [a.test]");
  CHECK_THAT(check({file}), Has("1 error: ") && Has("policy.yaml:1: unknown key"));
}

}  // namespace sandboxctl::test
