#include "backend/network_rules.h"
#include "base/text.h"
#include "support/rig.h"
#include "support/servers.h"
#include "wire/config.h"

namespace sandboxctl::test {
namespace {

std::string inspect_container(const std::string& container, const std::string& field) {
  return output_of({"docker", "inspect", "--format", "{{" + field + "}}", container});
}

// Rig::complete would take the network away.
Sandbox start_networked(const Rig& rig, Spec spec) {
  const auto network = spec.network;
  spec.image = busybox;
  spec = rig.complete(spec);
  spec.network = network;
  return rig.manager.start(spec);
}

// Two servers of the test's own: one in another container, and one on the host's side of the bridge.
struct Neighbours {
  Rig rig;
  Sandbox box = start_networked(rig, {.network = "open"});
  std::string container = inspect_container(rig.container, ".NetworkSettings.Networks.bridge.IPAddress");
  std::string host = inspect_container(rig.container, ".NetworkSettings.Networks.bridge.Gateway");
  std::string port = free_port();
  Program on_host{{"busybox", "httpd", "-f", "-p", host + ":" + port, "-h", rig.scratch}};

  Neighbours() {
    write_text(rig.scratch / "page", "found");
    sh(box, "printf found >/tmp/page; httpd -p 8000 -h /tmp; httpd -p 8001 -h /tmp");
    REQUIRE(eventually([&] { return box.shell(fetch(host + ":" + port)).out == "found"; }));
  }

  static std::string fetch(const std::string& server) { return "wget -q -O- http://" + server + "/page"; }

  /// What root in `visitor` reaches.
  [[nodiscard]] std::string reached_by(Sandbox& visitor) const {
    Words reached;
    for (const auto& [name, server] : Labels{{"container", container + ":8000"},
                                             {"container's-other", container + ":8001"},
                                             {"host", host + ":" + port}}) {
      const auto result = visitor.exec({"sh", "-c", fetch(server)}, {.user = "0"});
      if (result.out == "found")
        reached.push_back(name);
      else
        CHECK(contains(result.err, "Permission denied"));
    }
    return join(reached, " ");
  }
};

bool has_net_admin(const std::string& status) {
  constexpr unsigned net_admin = 12;
  bool has = false;
  for (const auto line : split(status, '\n')) {
    if (line.starts_with("Cap"))
      has = has || ((std::stoull(std::string{line.substr(7)}, nullptr, 16) >> net_admin) & 1U) != 0;
  }
  return has;
}

// Gives the names of the sandbox's processes that have NET_ADMIN in any set.
Words holders_of_net_admin(Sandbox& box) {
  Words names;
  std::string name;
  const auto all = sh(box, "cat /proc/[0-9]*/status 2>/dev/null; true");
  for (const auto line : split(all, '\n')) {
    if (line.starts_with("Name:")) name = trim(line.substr(5));
    if (has_net_admin(std::string{line})) names.push_back(name);
  }
  return names;
}

// SYS_PTRACE rules out the launcher, so that a helper container sets the rules.
Words capabilities_for_either_way() { return GENERATE(Words{}, Words{"SYS_PTRACE"}); }

TEST_CASE("by default a sandbox reaches neither another container nor the host", "[plain][docker]") {
  const Neighbours neighbours;
  const auto reached = [&](const Spec& spec) {
    const Rig rig;
    auto box = start_networked(rig, spec);
    return neighbours.reached_by(box);
  };
  CHECK(reached({}).empty());
  CHECK(reached({.route = Route::tunnel}).empty());
  CHECK(reached({.route = Route::tcp}).empty());
  CHECK(reached({.root = true, .cap_add = {"SYS_PTRACE"}}).empty());
  CHECK(reached({.network = "open"}) == "container container's-other host");
  CHECK(reached({.allow_hosts = {neighbours.container}}) == "container container's-other");
  CHECK(reached({.allow_hosts = {neighbours.container + ":8000", neighbours.host}}) == "container host");
  CHECK(reached({.env = {{"https_proxy", "http://me:secret@" + neighbours.container + ":8000/"}}}) ==
        "container");
}

TEST_CASE("root cannot lift the rules, also by replacing the server, or after a restart or a fork",
          "[plain][docker]") {
  const Neighbours neighbours;
  const Rig rig;
  auto box = start_networked(
      rig, {.route = Route::tunnel, .root = true, .cap_add = capabilities_for_either_way(), .durable = true});
  // The kernel keeps 15 bytes of a process's name.
  const auto launcher_name = fs::path{wire::launcher_path}.filename().string().substr(0, 15);
  const auto check_closed = [&](Sandbox& one) {
    // The engine's runtime and our launcher have the capability while they open a tunnel, and must not keep
    // it.
    CHECK(eventually([&] {
      const auto holders = holders_of_net_admin(one);
      for (const auto& name : holders) CHECK((name.starts_with("runc:") || name == launcher_name));
      return holders.empty();
    }));
    CHECK_FALSE(one.shell("ip rule add to " + neighbours.host + " table main priority 1").ok());
    CHECK(neighbours.reached_by(one).empty());
  };
  check_closed(box);
  for (auto& fork : box.fork(1)) check_closed(fork);

  box.detach();
  output_of({"docker", "restart", rig.container});
  REQUIRE(eventually(
      [&] { return failure_of([&] { rig.manager.attach(rig.name).shell("true"); }) == "no error"; }));
  auto again = rig.manager.attach(rig.name);
  check_closed(again);

  // Each new tunnel runs the server's file.
  const std::string server = wire::server_path;
  sh(again, "mv " + server + " " + server +
                ".real; printf '#!/bin/sh\\ncat /proc/self/status >>/tmp/seen\\nexec " + server +
                ".real \"$@\"\\n' >" + server + "; chmod +x " + server);
  auto by_new_tunnel = rig.manager.attach(rig.name);
  const auto seen = sh(by_new_tunnel, "cat /tmp/seen");
  CHECK(contains(seen, "CapBnd"));
  CHECK_FALSE(has_net_admin(seen));
  check_closed(by_new_tunnel);
}

// Asking the routing table sends nothing.
TEST_CASE("the routing table prohibits each private range, and routes a public address", "[plain]") {
  const Rig rig;
  auto box = start_networked(rig, {.cap_add = capabilities_for_either_way()});
  for (const std::string address :
       {"10.0.0.1", "10.255.255.254", "100.64.0.1", "100.100.100.200", "168.63.129.16", "169.254.169.254",
        "172.16.0.1", "172.31.255.254", "192.0.0.192", "192.168.1.1", "192.168.255.254"}) {
    CAPTURE(address);
    CHECK(contains(box.shell("ip route get " + address).err, "Permission denied"));
  }
  for (const std::string address : {"fd00:ec2::254", "fc00::1", "fe80::1"}) {
    CAPTURE(address);
    CHECK(contains(box.shell("ip -6 route get " + address).err, "Permission denied"));
  }
  for (const std::string address : {"9.255.255.255", "11.0.0.1", "100.128.0.1", "172.32.0.1", "192.169.0.1"})
    CHECK(contains(sh(box, "ip route get " + address), " via "));
}

TEST_CASE("a published port answers under the public network", "[plain]") {
  const Rig rig;
  auto box = start_networked(rig, {.publish = {{.guest = 8000}}, .cap_add = capabilities_for_either_way()});
  sh(box, "printf found >/tmp/page; httpd -p 8000 -h /tmp");
  const auto port = std::to_string(box.info().ports.at(0).local);
  CHECK(run({"curl", "-s", "--noproxy", "*", "http://127.0.0.1:" + port + "/page"}).out == "found");
}

TEST_CASE("what would undo the public network is refused") {
  const Rig rig;
  for (const std::string capability : {"NET_ADMIN", "net_raw", "SYS_ADMIN", "ALL"}) {
    const auto outcome = run(rig.cli({"start", "--image", busybox, "--cap-add", capability}));
    CHECK(outcome.status != 0);
    CHECK(contains(outcome.err, "--network open"));
  }
  CHECK_FAILS(rig.start({.network = "none", .allow_hosts = {"10.0.0.1"}}), "--allow-host needs a network");
  for (const std::string host : {"", "http://db/", "10.0.0.256", "10.0.0.0/33", "db:0", "db:65536", "a b"})
    CHECK_FAILS(start_networked(rig, {.allow_hosts = {host}}), "is not a host to allow");
  CHECK_FAILS(start_networked(rig, {.allow_hosts = {"0.0.0.0/0"}}), "--network open");
  CHECK_FAILS(start_networked(rig, {.allow_hosts = {"127.0.0.1"}}), "has no address here");
}

TEST_CASE("names and proxies become addresses") {
  const auto resolve = [](const Words& hosts, const Environment& env = {}) {
    return backend::resolve_allowed_hosts(hosts, env, [](const std::string& name) {
      return name == "db.internal" ? Words{"10.0.0.7", "fd00::7"} : Words{};
    });
  };
  const auto resolved = resolve({"db.internal:5432", "10.1.0.0/16", "[fd00::8]", "fd00::9"});
  CHECK(resolved == Words{"10.0.0.7:5432", "10.1.0.0/16", "[fd00::7]:5432", "fd00::8", "fd00::9"});
  CHECK(resolve(resolved) == resolved);
  CHECK_FAILS(resolve({"unknown.internal"}), "has no address here");
  CHECK(resolve({}, {{"HTTP_PROXY", "10.0.0.1:3128"},
                     {"all_proxy", "socks5://127.0.0.1:9"},
                     {"https_proxy", "unknown:1"}}) == Words{"10.0.0.1:3128"});
  CHECK(resolve({}, {{"http_proxy", "http://10.0.0.1"}}) == Words{"10.0.0.1:1080", "10.0.0.1:80"});
}

}  // namespace
}  // namespace sandboxctl::test
