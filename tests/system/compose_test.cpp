#include <csignal>

#include "backend/exec_backend.h"
#include "base/rollback.h"
#include "base/text.h"
#include "support/project_folder.h"
#include "support/web_server.h"

namespace sandboxctl::test {
namespace {

constexpr auto three_services = R"(
services:
  main: {image: IMAGE, volumes: ['data:/data:ro']}
  db:
    image: IMAGE
    command: SERVER
    environment: {WORD: db}
    volumes: ['data:/data', /own]
    tmpfs: /scratch
  cache: {image: IMAGE, command: SERVER, environment: {WORD: cache}, user: daemon}
volumes: {data: }
)";

std::string ask(Sandbox& box, const std::string& hosts) {
  return sh(box, define_ask + ("for host in " + hosts + "; do ask $host; done | xargs"));
}

std::string in_service(const Sandbox& box, const std::string& service, const std::string& line) {
  auto handle = box.service(service);
  return sh(handle, define_ask + line);
}

Words containers_of(const Sandbox& box) {
  const auto info = box.info();
  Words ids{info.container_id};
  for (const auto& service : info.services) ids.push_back(service.container_id);
  return ids;
}

bool none_runs(const Words& ids) {
  return std::ranges::none_of(ids, [](const std::string& id) {
    return raw_backend()->find(id).value_or(backend::Container{}).is_running();
  });
}

}  // namespace

TEST_CASE("each service has its own address and name, and separate networks keep services apart") {
  const ProjectFolder project{{{"compose.yaml", R"(
services:
  main: {image: IMAGE, command: SERVER, environment: {WORD: main}, networks: [front]}
  api: {image: IMAGE, command: SERVER, environment: {WORD: api}, networks: {front: {aliases: [www]}, back: }}
  db: {image: IMAGE, command: SERVER, environment: {WORD: db}, networks: [back], user: daemon}
networks: {front: , back: {internal: true}}
)"}}};
  const std::string network = GENERATE("none", "public");
  auto box = project.start({.network = network});
  CHECK(ask(box, "localhost main api www") == "main main api api\n");
  CHECK(in_service(box, "api", "ask main; ask db") == "main\ndb\n");
  CHECK(sh(box, "id -un; grep -cw db /etc/hosts; true") == "agent\n0\n");
  CHECK(box.service("db").exec({"id", "-un"}).out == "daemon\n");
  // The routing table shows that no link of the sandbox's leads to the other network.
  if (!is_on_cluster()) CHECK(sh(box, "ls /sys/class/net | grep group") == "group0\n");
  if (!is_on_cluster())
    CHECK(in_service(box, "db", "ls /sys/class/net | grep -v member | xargs") == "group1 lo\n");

  const auto& rig = project.rig;
  CHECK(output_of(rig.cli({"exec", rig.name, "--service", "api", "--", "printenv", "WORD"})) == "api");
  CHECK_THAT(output_of(rig.cli({"inspect", rig.name})), Has("db (running, ") && Has("main (the sandbox)"));
  CHECK_FAILS(box.service("other"), "name one of these: main, api, db");
  CHECK(std::ranges::count_if(rig.manager.list(), [](auto& one) { return one.name.starts_with("api-"); }) ==
        0);
  const auto ids = containers_of(box);
  box.stop();
  CHECK(none_runs(ids));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("services start in the order of their health, and logs takes one") {
  const ProjectFolder project{{{"compose.yaml", R"(
x-common: &common {image: IMAGE, volumes: ['order:/order']}
services:
  main: {<<: *common, depends_on: {seed: {condition: service_completed_successfully}}}
  seed:
    <<: *common
    command: sh -c 'cat /order/db >/order/seed; echo seeded'
    depends_on: {db: {condition: service_healthy}, absent: {condition: service_started, required: false}}
  db:
    <<: *common
    command: sh -c 'until [ -e /tmp/checked ]; do :; done; echo ready >/order/db; exec sleep 600'
    healthcheck: {test: 'touch /tmp/checked; [ -s /order/db ]', interval: 50ms, retries: 200}
  unused: {<<: *common, profiles: [debug], command: 'false'}
volumes: {order: }
)"}}};
  auto box = project.start();
  CHECK(sh(box, "cat /order/seed") == "ready\n");
  CHECK(eventually([&] {
    return contains(output_of(project.rig.cli({"logs", box.name(), "--service", "seed"})), "\nseeded");
  }));
  CHECK(box.info().services.size() == 2);
}

TEST_CASE("a service that listens is checked without waiting for the interval") {
  const ProjectFolder project{{{"compose.yaml", R"(
services:
  main: {image: IMAGE, depends_on: {db: {condition: service_healthy}}}
  db: {image: IMAGE, command: SERVER, healthcheck: {test: [CMD, 'true'], interval: 24h}}
)"}}};
  CHECK(project.start().info().services.at(0).state == "running");
}

TEST_CASE("a service that fails or never turns healthy gives its log, and nothing is left") {
  const auto [keys, told] =
      GENERATE(std::pair{"command: sh -c 'echo no config; exit 3'", "'db' ended with status 3\nno config"},
               std::pair{"command: sh -c 'echo no disk; exec sleep 600', healthcheck: {test: 'echo down; "
                         "false', interval: 20ms}",
                         "of 'db' keeps failing: echo down; false\ndown\nno disk"},
               std::pair{"command: 'true', user: nobody-at-all", "cannot start the service 'db'"});
  const ProjectFolder project{
      {{"compose.yaml",
        std::string{"services:\n  main: {image: IMAGE}\n  db: {image: IMAGE, volumes: [/own], "} + keys +
            "}"}}};
  CHECK_FAILS(project.start({.labels = {{"test", project.rig.name}}, .network = "none"}), told);
  CHECK(raw_backend()->list("test=" + project.rig.name).empty());
  CHECK(project.rig.leftovers().empty());
}

TEST_CASE("a checkpoint, a rollback and a fork take every service and volume") {
  const ProjectFolder project{{{"compose.yaml", three_services}}};
  auto box = project.start({.mounts = {{project.path}}, .network = "none", .discard_work = true});
  const auto write = [&](const std::string& word) {
    in_service(box, "db", "echo " + word + " | tee /data/file /own/file /scratch/file /file");
    sh(box, "echo " + word + " >file");
  };
  const auto read = [](Sandbox& from) {
    return in_service(from, "db", "cat /own/file /scratch/file /file | xargs") +
           sh(from, "cat /data/file file | xargs") + ask(from, "db cache");
  };
  write("one");
  box.checkpoint("one");
  box.checkpoint("work", {.workspace = true});
  write("two");
  in_service(box, "db", "touch /data/extra");
  auto db = box.service("db");
  const auto undo = box.rollback("one").undo;
  CHECK(read(box) == "one one one\none one\ndb cache\n");
  CHECK(sh(db, "ls /data") == "file\n");
  CHECK_THAT(box.exec({"touch", "/data/new"}, {.user = "root"}).err, Has("Read-only"));
  CHECK_FAILS(db.rollback(), "is a service of another sandbox");

  auto fork = std::move(box.fork(1, {.checkpoint = undo}).front());
  CHECK(read(fork) == "two two two\ntwo two\ndb cache\n");
  write("three");
  box.rollback("work");
  CHECK(read(box) == "three three three\nthree one\ndb cache\n");
  box.remove_checkpoints({"one", undo});
  box.stop();
  CHECK(read(fork) == "two two two\ntwo two\ndb cache\n");
  fork.stop();
  CHECK(project.rig.leftovers().empty());
}

TEST_CASE("the services pause, end and come back with their sandbox") {
  const ProjectFolder project{{{"compose.yaml", three_services}}};
  auto box = project.start({.network = "none", .durable = true});
  box.detach();
  in_service(box, "db", "echo kept >/data/file");
  box.pause();
  CHECK_FAILS(box.service("db").exec({"true"}), "is paused");
  CHECK(box.info().services.at(0).state == "paused");
  box.resume();
  CHECK(ask(box, "db cache") == "db cache\n");

  const auto ids = containers_of(box);
  raw_backend()->stop(ids.front());
  CHECK(eventually([&] { return none_runs(ids); }));
  project.rig.manager.gc();
  box.resume();
  CHECK(ask(box, "db cache") + sh(box, "cat /data/file") == "db cache\nkept\n");
  box.stop();
  CHECK(project.rig.leftovers().empty());
}

TEST_CASE("the services end with a killed owner and at a time limit, and the agent's work stays") {
  const bool is_killed = GENERATE(true, false);
  const ProjectFolder project{{{"compose.yaml", R"(
services:
  main: {image: IMAGE, volumes: ['.:/app']}
  worker: {image: IMAGE, command: sleep 600, volumes: ['.:/srv']}
)"}}};
  const auto& rig = project.rig;
  Program owner{rig.cli(
      Words{"run", "--name", rig.name, "--compose", project.path, "--network", "none", "--pull", "never"} +
      (is_killed ? Words{} : Words{"--ttl", "3s"}) +
      Words{"-c", "echo work >/app/file; echo ready; sleep 600"})};
  owner.expect("ready");
  const auto ids = containers_of(rig.manager.attach(rig.name));
  if (is_killed) owner.signal(SIGKILL);
  CHECK(eventually([&] { return none_runs(ids); }));
  owner.finish();
  rig.manager.gc();
  rig.manager.apply(rig.name);
  CHECK(read_text(project.path / "file") == "work\n");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("paths of the project follow the mount's mode, and hide its secrets") {
  const ProjectFolder project{{{"compose.yaml", R"(
services:
  main: {image: IMAGE, working_dir: /app, volumes: ['.:/app', /app/modules, './conf:/conf:ro']}
  worker: {image: IMAGE, command: sleep 600, volumes: ['.:/srv', './conf:/conf', './conf/a:/a:ro', './missing:/missing']}
)"},
                               {".env", "KEY=secret\n"},
                               {"conf/a", "a\n"},
                               {"conf/prod.env", "KEY=secret\n"},
                               {"modules/of-host", ""}}};
  auto box = project.start();
  CHECK(sh(box, "ls -A . modules /conf | xargs; echo edit >file; touch modules/own") ==
        ".: compose.yaml conf modules /conf: a modules:\n");
  CHECK_THAT(box.shell("touch /conf/b").err, Has("Read-only"));
  CHECK(in_service(
            box, "worker",
            "cat /srv/file /a; ls -A /conf; touch /missing/x /conf/x; grep -r secret /srv /conf; true") ==
        "edit\na\na\n");
  CHECK(box.diff().changes.size() == 1);
  sh(box, "echo '# widened' >>compose.yaml");
  CHECK_FAILS(box.apply(), "compose.yaml");
  box.stop({.force = true});
  CHECK((!exists(project.path / "missing") && !exists(project.path / "conf/x") &&
         !exists(project.path / "file")));

  box = project.start({.mounts = {{project.path, "/workspace", MountMode::rw}}, .network = "none"});
  sh(box, "echo direct >/app/file");
  CHECK(read_text(project.path / "file") == "direct\n");
  CHECK_THAT(box.shell("echo >>/app/compose.yaml").err, Has("Read-only"));
  CHECK_THAT(box.service("worker").shell("echo >>/srv/compose.yaml").err, Has("Read-only"));
  box.checkpoint();
  fs::rename(project.path / "conf", project.path / "old");
  fs::create_directory_symlink(project.rig.folder("outside"), project.path / "conf");
  CHECK_FAILS(box.rollback(), "a link now leads from there");
}

TEST_CASE("under a policy the services reach one another, and all else only through the gateway") {
  const ProjectFolder project{{{"compose.yaml", std::string{R"(
services:
  main: {image: )"} + devcontainer + R"(, network_mode: 'service:db'}
  db: {image: IMAGE, command: SERVER, environment: {WORD: db}, ports: ['8000']}
  web: {image: )" + devcontainer + R"(, command: python3 -m http.server 80,
        healthcheck: {test: "bash -c ': </dev/tcp/127.0.0.1/80'", interval: 100ms, retries: 600}}
)"}}};
  const auto& rig = project.rig;
  const WebServer server{[](const std::string& request) { return WebServer::reply(request); }, "localhost",
                         rig.scratch / "ca.pem"};
  const Policy policy{
      "services: {api: {url: 'https://localhost:" + std::to_string(server.port()) + "', ca_file: ca.pem}}",
      rig.scratch / "policy.yaml"};
  auto box = project.start({.policy = policy});
  for (const bool is_rolled_back : {false, true}) {
    if (is_rolled_back) box.rollback(box.checkpoint());
    CHECK(ask(box, "localhost db") == "db db\n");
    CHECK_THAT(sh(box, "curl -fsS http://web/ https://api.local/a"),
               Has("Directory listing") && Has("GET /a"));
    CHECK_THAT(in_service(box, "web", "ask db; curl -sS https://api.local/b https://other.example/"),
               Has("db\n") && Has("GET /b") && Has("no rule allows"));
  }
  CHECK_THAT(output_of(rig.cli({"audit", rig.name})), Has("GET https://api.local/b"));
  CHECK(box.info().ports.empty());
}

TEST_CASE(
    "a port of a Compose file is on the host's loopback only, and a variable opens no private address") {
  const ProjectFolder project{{{"compose.yaml", R"(
services:
  main: {image: IMAGE, environment: {http_proxy: 'http://10.9.8.7:3128'}}
  db: {image: IMAGE, command: SERVER, environment: {WORD: db}, ports: ['0.0.0.0::8000']}
)"}}};
  auto box = project.start({});
  for (const bool is_rolled_back : {false, true}) {
    const auto port = std::to_string(box.info().services.at(0).ports.at(0).local);
    if (is_rolled_back) box.rollback(box.checkpoint());
    CHECK(ask(box, "db") == "db\n");
    CHECK(output_of({"bash", "-c", "cat </dev/tcp/127.0.0.1/" + port}) == "db");
    CHECK(run({"bash", "-c", "cat </dev/tcp/127.0.0.2/" + port}).status != 0);
    // Opening a UDP socket only asks the routing table.
    CHECK_THAT(box.shell("(: </dev/udp/10.9.8.7/3128)").err, Has("Permission denied"));
  }
}

TEST_CASE("a project's build gets no hidden file and no private address, and moves no tag") {
  const ProjectFolder project{
      {{"compose.yaml",
        "services: {app: {build: {dockerfile: docker/app, args: [WORD=built]}, image: IMAGE}}"},
       {"docker/app",
        "FROM IMAGE\nARG WORD\nCOPY . /context\n"
        "RUN bash -c '(echo $WORD; : </dev/udp/10.9.8.7/80) >/said 2>&1; true'\n"},
       {"kept", ""},
       {"deep/id_rsa", "secret"}}};
  project.write("kept", project.rig.name);
  const auto id_of_tag = [] { return output_of({"docker", "images", "--quiet", debian}); };
  const auto before = id_of_tag();
  std::string built;
  const Rollback prune{[&] { project.rig.manager.prune_images({.from = built}); }};
  auto box = project.start();
  built = box.info().image;
  CHECK(sh(box, "cd /context; find -type f | sort | xargs") == "./compose.yaml ./docker/app ./kept\n");
  CHECK_THAT(sh(box, "cat /said"), Has("built\n") && (Has("Permission denied") || Has("unreachable")));
  CHECK(id_of_tag() == before);
}

TEST_CASE("the agent can write a volume that it shares with root, and no folder that would not be kept") {
  const ProjectFolder project{{{"compose.yaml", R"(
services:
  main: {image: IMAGE, user: root, volumes: ['data:/data', './out:/out']}
  worker: {image: IMAGE, volumes: ['data:/data']}
  db: {image: IMAGE, user: daemon}
volumes: {data: }
)"}}};
  const Spec spec{.network = "none", .discard_work = true, .profiles = {"typo"}, .skipped_keys = {"user"}};
  CHECK_FAILS(project.start(spec), "compose.yaml:3: volumes: './out' is missing");
  fs::create_directory(project.path / "out");
  auto box = project.start(spec);
  sh(box, "touch /data/file /out/file");
  CHECK(box.diff().changes.size() == 1);
  CHECK(box.service("db").exec({"id", "-un"}).out == "daemon\n");
  CHECK_THAT(join(box.info().warnings, "\n"), Has("no service has the profile 'typo'"));
}

TEST_CASE("with an image of its own, the sandbox runs beside all of a file's services") {
  const ProjectFolder project{
      {{"docker-compose.yml", "services: {db: {image: IMAGE, command: SERVER, environment: [WORD]}}"},
       {"sandbox.yaml", "{image: IMAGE, compose: ., variables: {WORD: given}, network: none, pull: never}"}}};
  CHECK(output_of(project.rig.cli({"run", "-f", project.path / "sandbox.yaml", "-c",
                                   define_ask + std::string{"ask db; echo ${WORD-unset}"}})) ==
        "given\nunset");
  CHECK_FAILS(project.rig.manager.pool(project.complete({})), "a pool cannot hold");
}

}  // namespace sandboxctl::test
