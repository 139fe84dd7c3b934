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

  // Only a gateway of this rig has its state folder among its variables.
  [[nodiscard]] std::vector<pid_t> gateways() const {
    std::vector<pid_t> found;
    for (const auto& entry : fs::directory_iterator{"/proc"}) {
      const auto has = [&](const char* file, const std::string& text) {
        return contains(read_whole_file(entry.path() / file).value_or(""), text + '\0');
      };
      if (has("cmdline", "gateway") && has("environ", "SANDBOXCTL_STATE_DIR=" + rig.state.string()))
        found.push_back(std::stoi(entry.path().filename()));
    }
    return found;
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
  CHECK(box.shell("curl -sS --noproxy '*' https://api.local/open/a").exit_code == 6);
  box.shell("echo my-password", {.sensitive = true});

  Program follower{setup.rig.cli({"audit", setup.rig.name, "--follow"})};
  follower.expect("[sensitive]");
  box.stop();
  CHECK_THAT(follower.finish().out, Has("  stop  "));
  CHECK(eventually([&] { return setup.gateways().empty(); }));
  CHECK(setup.rig.leftovers() == "\n" + (setup.rig.state / "audit").string());
  CHECK_THAT(setup.audit(), Has("command  shell default: curl -fsS") && !Has("my-password") &&
                                Has("allowed  GET https://api.local/open/a  (services.api[1])"));
  CHECK_THAT(setup.audit({"--denied"}),
             Has(R"(hint: services.api.rules: [{paths: ["/closed"]}])") && !Has("allowed"));
  CHECK(wire::Json::parse(setup.audit({"--denied", "--json"})).at("subject") ==
        "GET https://api.local/closed");
}

TEST_CASE("a killed gateway leaves no network, until the next call starts it again") {
  UnderPolicy setup;
  auto box = setup.rig.start(setup.spec());
  const auto kill_gateway = [&] {
    REQUIRE(setup.gateways().size() == 1);
    ::kill(setup.gateways().front(), SIGKILL);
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
  const auto gateway = setup.gateways().at(0);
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
