#include "backend/docker/formats.h"
#include "base/sha256.h"
#include "base/socket.h"
#include "support/faulty_engine.h"
#include "support/remains.h"
#include "support/servers.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

// Starts on a folder, runs, streams both ways, applies and stops.
void do_the_main_job(const Rig& rig, const Words& env, const std::string& route) {
  const auto work = rig.folder("work");
  write_text(work / "file", "one\n");
  const auto call = [&](const Words& words, const std::string& input = {}) {
    const auto finished = run(env + rig.cli(words), input);
    INFO(finished.err);
    REQUIRE(finished.status == 0);
    return finished.out;
  };
  call(Words{"start", "--mount", work} + rig.spec_flags());
  CHECK(call({"shell", rig.name, "-c", "id -un; echo two >>file"}) == "agent\n");
  const auto bytes = random_bytes(4 * MiB, 1);
  CHECK(sha256_hex(call({"exec", rig.name, "-i", "--", "cat"}, bytes)) == sha256_hex(bytes));
  CHECK_THAT(call({"inspect", rig.name, "--json"}), Has(R"("route":")" + route));
  call({"apply", rig.name});
  call({"stop", rig.name});
  CHECK(read_text(work / "file") == "one\ntwo\n");
  CHECK(rig.leftovers().empty());
}

// From API 1.52, what is unset or deprecated is left out.
std::string as_of_1_52(const std::string& kind, const std::string& name) {
  const auto found = run({"docker", kind, "inspect", name});
  if (found.status != 0) return FaultyEngine::reply(404, "{}");
  auto json = wire::Json::parse(found.out).at(0);
  for (const auto* key : {"VirtualSize", "Container", "ContainerConfig"}) json.erase(key);
  if (kind == "container") json["NetworkSettings"].erase("IPAddress");
  const auto config = json["Config"];
  for (const auto& item : config.items()) {
    if (item.value().empty() || item.value() == "" || item.value() == false)
      json["Config"].erase(item.key());  // NOLINT(readability-*)
  }
  return FaultyEngine::reply(200, json.dump());
}

FaultyEngine::Script accept_versions(int oldest, int newest) {
  return [=](std::size_t, std::string& call) -> FaultyEngine::Action {
    if (call.starts_with("GET /_ping"))
      return {FaultyEngine::reply(200, "OK", "Api-Version: 1." + std::to_string(newest) + "\r\n")};
    const auto at = call.find("/v1.") + 4;
    const int asked = std::stoi(call.substr(at, 2));
    if (asked < oldest || asked > newest)
      return {FaultyEngine::reply(400, R"({"message":"client version"})")};
    call.replace(at, 2, "41");
    for (const std::string kind : {"image", "container"}) {
      const auto lead = "GET /v1.41/" + kind + "s/";
      if (newest < 52 || !call.starts_with(lead) || !contains(call, "/json HTTP")) continue;
      return {as_of_1_52(kind, call.substr(lead.size(), call.find("/json HTTP") - lead.size()))};
    }
    return {};
  };
}

// The real engine's account of itself, with these members changed.
FaultyEngine::Script with_info(const wire::Json& changes) {
  auto info = wire::Json::parse(output_of({"docker", "info", "--format", "{{json .}}"}));
  info.update(changes);
  return [body = info.dump()](std::size_t, std::string& call) -> FaultyEngine::Action {
    return {contains(call.substr(0, 20), "/info") ? FaultyEngine::reply(200, body) : ""};
  };
}

wire::Json containerd_store() {
  return wire::Json::parse(R"({"DriverStatus":[["driver-type","io.containerd.snapshotter.v1"]]})");
}

}  // namespace

TEST_CASE("engines of API 1.24 to 1.41, and of 1.44 to 1.52, both do the main job") {
  const Rig rig;
  const FaultyEngine engine{rig.scratch / "engine",
                            GENERATE(true, false) ? accept_versions(24, 41) : accept_versions(44, 52)};
  do_the_main_job(rig, {"env", "DOCKER_HOST=" + engine.url()}, "socket");
}

TEST_CASE("the engine is found as docker finds it, and a named one that is down is an error") {
  const Rig rig;
  const auto config = rig.folder("config");
  const auto down = [&](const std::string& name) { return "unix://" + (rig.scratch / name).string(); };
  for (const std::string name : {"saved", "chosen"}) {
    write_text(rig.folder("config/contexts/meta/" + sha256_hex(name)) / "meta.json",
               R"({"Endpoints":{"docker":{"Host":")" + down(name) + "\"}}}");
  }
  const auto ls = [&](const Words& env, const Words& flags = {}) {
    return run(Words{"env", "-u", "DOCKER_HOST", "DOCKER_CONFIG=" + config.string()} + env +
               rig.cli(Words{"ls"} + flags))
        .err;
  };
  CHECK(ls({}).empty());
  write_text(config / "config.json", "\xEF\xBB\xBF{\"currentContext\": \"saved\"}\r\n");
  CHECK_THAT(ls({}), Has("no engine is running") && Has("/saved"));
  CHECK_THAT(ls({"DOCKER_CONTEXT=chosen"}), Has("/chosen"));
  CHECK_THAT(ls({"DOCKER_CONTEXT=chosen", "DOCKER_HOST=" + down("variable")}), Has("/variable"));
  CHECK_THAT(ls({"DOCKER_HOST=" + down("variable")}, {"--engine", down("flag")}), Has("/flag"));
  CHECK_THAT(ls({"DOCKER_CONTEXT=unknown"}), Has("no Docker context 'unknown'"));
  CHECK(ls({"DOCKER_CONTEXT=default"}).empty());
  CHECK_THAT(ls({"DOCKER_HOST=ssh://me:hunter2@127.0.0.1"}), Has("holds a password") && !Has("hunter2"));
  CHECK_THAT(ls({"DOCKER_HOST=ssh://-oProxyCommand=x"}), Has("names no host"));
  write_text(config / "config.json", R"({"auths": "hunter2)");
  CHECK_THAT(ls({}), Has("config.json is not a JSON object") && !Has("hunter2"));
}

TEST_CASE("with no Docker, a rootless engine's socket is found") {
  const Rig rig;
  const auto runtime = rig.folder("run/podman").parent_path();
  const FaultyEngine engine{runtime / "podman/podman.sock", accept_versions(24, 41)};
  const Words without_docker{
      "unshare", "--mount", "sh", "-ec",         R"(mount -t tmpfs none /run; exec "$@")",
      "sh",      "env",     "-u", "DOCKER_HOST", "DOCKER_CONFIG=/none"};
  CHECK(run(without_docker + Words{"XDG_RUNTIME_DIR=" + runtime.string()} + rig.cli({"ls"})).status == 0);
}

TEST_CASE("tcp with TLS does the main job, past any proxy, and only with the right certificates") {
  const Rig rig;
  const TlsFront front{rig, real_engine_socket()};
  const auto proxy = "http://127.0.0.1:" + free_port();
  do_the_main_job(
      rig, front.env() + Words{"no_proxy=", "NO_PROXY=", "https_proxy=" + proxy, "http_proxy=" + proxy},
      "tunnel");

  const auto context = rig.folder("config/contexts/tls/" + sha256_hex("far") + "/docker");
  fs::copy(front.certificates, context);
  write_text(rig.folder("config/contexts/meta/" + sha256_hex("far")) / "meta.json",
             R"({"Endpoints":{"docker":{"Host":")" + front.url + "\"}}}");
  const auto ls = Words{"env", "DOCKER_HOST=", "DOCKER_CONTEXT=far",
                        "DOCKER_CONFIG=" + (rig.scratch / "config").string()} +
                  rig.cli({"ls"});
  CHECK(run(ls).status == 0);
  fs::remove(context / "ca.pem");
  CHECK_THAT(run(ls).err, Has("certificate") && Has("ca.pem"));
  fs::remove(front.certificates / "cert.pem");
  CHECK_THAT(run(front.env() + rig.cli({"ls"})).err, Has("did not answer") && Has("cert.pem"));
}

TEST_CASE("ssh does the main job, and its complaint is shown") {
  const Rig rig;
  const Sshd sshd{rig};
  const auto address = "@127.0.0.1:" + sshd.port + real_engine_socket();
  do_the_main_job(rig, sshd.env() + Words{"DOCKER_HOST=ssh://guest" + address}, "tunnel");
  CHECK_THAT(run(sshd.env() + rig.cli({"ls", "--engine", "ssh://stranger" + address})).err,
             Has("Permission denied"));
}

TEST_CASE("a caller inside a container needs no flag") {
  const Rig rig;
  const auto finished = run(
      Words{
          "docker", "run", "--rm", "--network", "none", "-v", "/usr:/usr:ro", "-v",
          std::string{BINARY_DIR} + ":/build:ro", "-v", real_engine_socket() + ":/var/run/docker.sock",
          debian, "bash", "-c",
          R"(mkdir /w; cd /w; echo one >file; /build/sandboxctl run --mount . --apply -c 'echo two >>file' "$@"; cat file)",
          "bash"} +
      rig.spec_flags());
  CHECK_THAT(finished.err, Has("the mount is a copy"));
  CHECK(finished.out == "one\ntwo\n");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("an engine that maps the caller away copies in place of cow, and explains why not rw") {
  const std::string option = GENERATE("rootless", "userns");
  const Rig rig;
  const FaultyEngine engine{
      rig.scratch / "engine", [&](std::size_t, std::string& call) -> FaultyEngine::Action {
        if (!contains(call.substr(0, 20), "/info")) return {};
        return {FaultyEngine::reply(
            200, R"({"SecurityOptions":["name=seccomp,profile=default","name=)" + option + "\"]}")};
      }};
  const Manager manager{{.engine = engine.url(), .state_dir = rig.state}};
  CHECK_FAILS(manager.start(rig.complete({.mounts = {{.host = rig.folder("work"), .mode = MountMode::rw}}})),
              "a spare uid of the host");
  CHECK(manager.start(rig.complete({.mounts = {{rig.folder("work")}}})).info().mounts.at(0).mode ==
        MountMode::copy);
}

TEST_CASE("under the snap's Docker, the server alone bars new privileges") {
  const Rig rig;
  const FaultyEngine engine{rig.scratch / "engine",
                            with_info({{"DockerRootDir", "/var/snap/docker/common/var-lib-docker"}})};
  auto box = Manager{{.engine = engine.url(), .state_dir = rig.state}}.start(rig.complete({}));
  CHECK_THAT(output_of({"docker", "inspect", rig.container}), !Has("no-new-privileges"));
  CHECK(sh(box, "grep NoNewPrivs /proc/self/status") == "NoNewPrivs:\t1\n");
}

TEST_CASE("root's Podman under AppArmor is treated as the snap's Docker is") {
  const auto leaves_it_to_server = [](const std::string& options, bool is_podman) {
    return backend::docker::read_traits(R"({"SecurityOptions":[)" + options + "]}", is_podman)
        .breaks_under_no_new_privileges;
  };
  CHECK(leaves_it_to_server(R"("name=apparmor","name=seccomp,profile=default")", true));
  CHECK_FALSE(leaves_it_to_server(R"("name=apparmor","name=rootless")", true));
  CHECK_FALSE(leaves_it_to_server(R"("name=seccomp,profile=default")", true));
  CHECK_FALSE(leaves_it_to_server(R"("name=apparmor")", false));
}

TEST_CASE("a limit that the engine cannot enforce is refused if it was asked for") {
  const Rig rig;
  const FaultyEngine engine{rig.scratch / "engine", with_info({{"MemoryLimit", false}})};
  const Manager manager{{.engine = engine.url(), .state_dir = rig.state}};
  CHECK_FAILS(manager.start(rig.complete({.memory = GiB})), "cannot enforce --memory");
  CHECK_THAT(manager.start(rig.complete({})).info().warnings.at(0), Has("cannot cap the sandbox's memory"));
}

TEST_CASE("on cgroups v2, Podman's limits are those of its controllers") {
  using backend::docker::read_limits_missing_in_podman;
  CHECK(read_limits_missing_in_podman(
            R"({"host":{"cgroupVersion":"v2","cgroupControllers":["memory","pids"]}})") == Words{"cpus"});
  CHECK(read_limits_missing_in_podman(
            R"({"host":{"cgroupVersion":"v2","cgroupControllers":["cpu","memory","pids"]}})") == Words{});
  CHECK_FALSE(read_limits_missing_in_podman(R"({"host":{"cgroupVersion":"v1"}})").has_value());
}

TEST_CASE("where Docker Desktop shares no folder, the main job goes by a copy and the tunnel") {
  const Rig rig;
  const FaultyEngine engine{
      rig.scratch / "engine", [&](std::size_t, std::string& call) -> FaultyEngine::Action {
        if (!contains(call, R"("Type":"bind")")) return {};
        return {FaultyEngine::reply(
            502, R"({"message":"Mounts denied: \nThe path /x is not shared from the host"})")};
      }};
  do_the_main_job(rig, {"env", "DOCKER_HOST=" + engine.url()}, "tunnel");
}

TEST_CASE("in a store that drops untagged images, a sandbox's image has a tag while it lasts") {
  Rig rig;
  const auto image = rig.derive_image(bare, "true");
  const FaultyEngine engine{rig.scratch / "engine", with_info(containerd_store())};
  const auto tags = [&] { return output_of({"docker", "inspect", "--format", "{{.RepoTags}}", image}); };
  auto box = Manager{{.engine = engine.url(), .state_dir = rig.state}}.start(rig.complete({.image = image}));
  CHECK_THAT(tags(), Has("sandboxctl-in-use:"));
  box.stop();
  CHECK_THAT(tags(), Has(image) && !Has("sandboxctl-in-use:"));
}

TEST_CASE("a sweep on one engine leaves what a dead owner has on another") {
  Rig rig;
  const auto image = rig.derive_image(bare, "true");
  const FaultyEngine first{rig.scratch / "first", with_info(containerd_store())};
  const FaultyEngine second{rig.scratch / "second", with_info(containerd_store())};
  const auto tags = [&] { return output_of({"docker", "inspect", "--format", "{{.RepoTags}}", image}); };
  Program owner{
      rig.cli(Words{"run", "--engine", first.url(), "-c", "echo ready; sleep 300"} + rig.spec_flags(image))};
  owner.expect("ready");
  owner.signal(SIGKILL);
  REQUIRE(eventually([&] { return run({"docker", "inspect", rig.container}).status != 0; }));
  output_of(rig.cli({"gc", "--engine", second.url()}));
  CHECK_THAT(tags(), Has("sandboxctl-in-use:"));
  output_of(rig.cli({"gc", "--engine", first.url()}));
  CHECK_THAT(tags(), !Has("sandboxctl-in-use:"));
}

TEST_CASE("settings that only a cluster has are refused") {
  const Rig rig;
  CHECK_FAILS(rig.start({.pull_secrets = {"login"}}), "only on Kubernetes");
  CHECK_FAILS(rig.start({.node_selector = {{"disk", "ssd"}}}), "only on Kubernetes");
  CHECK_FAILS(rig.start({.tolerations = {"gpu"}}), "only on Kubernetes");
}

TEST_CASE("SELinux confinement is off only for a sandbox that uses the user's files in place") {
  const Rig rig;
  for (const auto mode : {MountMode::copy, MountMode::ro}) {
    const auto box = rig.start({.mounts = {{.host = rig.folder("work"), .mode = mode}}});
    CHECK(contains(output_of({"docker", "inspect", rig.container}), "label=disable") ==
          (mode == MountMode::ro));
  }
}

TEST_CASE("a hung engine gives an error") {
  const Rig rig;
  const auto silent = listen_unix(rig.scratch / "engine");
  const Manager manager{{.engine = "unix://" + (rig.scratch / "engine").string(), .engine_timeout = 200ms}};
  CHECK_FAILS(manager.list(), "no answer for 200 ms");
}

}  // namespace sandboxctl::test
