#include <csignal>

#include "base/deadline.h"
#include "support/pools.h"
#include "support/remains.h"

namespace sandboxctl::test {
namespace {

// A pool of one, and a way to tell whether a sandbox is that one.
class PoolOfOne {
 public:
  PoolOfOne(const Rig& rig, const Spec& spec, std::chrono::milliseconds max_wait = 10min)
      : pool(rig.manager.pool(rig.complete(spec), {.size = 1, .max_wait = max_wait})),
        container(*recorded_containers(rig).begin()) {}

  [[nodiscard]] bool gave(const Sandbox& box) const { return box.info().container_id == container; }
  [[nodiscard]] bool refills() const {
    return eventually([&] { return pool.info().ready == 1; });
  }

  const Pool pool;
  const std::string container;
};

}  // namespace

TEST_CASE("a start takes a waiting sandbox, which gets its name and settings and is then replaced") {
  const auto route = GENERATE(Route::socket, Route::tunnel);
  const Rig rig;
  {
    const PoolOfOne one{rig, {.env = {{"POOL", "1"}}, .route = route}};
    auto box = rig.start({.env = {{"A", "mine"}}, .init = {"B=too"}, .route = route});
    CHECK(one.gave(box));
    CHECK(sh(box, "echo $A $B ${POOL-unset}; id -un; touch /tmp/used") == "mine too unset\nagent\n");
    CHECK(rig.manager.attach(rig.name).shell("test $A = mine").ok());
    CHECK(one.refills());
    box.stop();

    auto next = one.pool.start();
    CHECK_FALSE(one.gave(next));
    CHECK(sh(next, "echo $POOL ${A-unset}; test ! -e /tmp/used") == "1 unset\n");
  }
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a sandbox that waits is not listed, and takes no command", "[docker]") {
  const Rig rig;
  const PoolOfOne one{rig, {}};
  const auto name = output_of({"docker", "inspect", "-f", "{{.Name}}", one.container}).substr(12);
  CHECK(std::ranges::count(rig.manager.list(), name, &SandboxSummary::name) == 0);
  CHECK_FAILS(rig.manager.attach(name).shell("true"), "waits in a pool");
  CHECK_FAILS(rig.manager.attach(name).write_file("/tmp/a", ""), "waits in a pool");
  CHECK(rig.gc().empty());

  auto unnamed = rig.complete({});
  unnamed.name.clear();
  const auto box = rig.manager.start(unnamed);
  CHECK(box.name() == name);
  CHECK(std::ranges::count(rig.manager.list(), name, &SandboxSummary::name) == 1);
}

TEST_CASE("a spec that differs in what a container cannot change gets a sandbox of its own") {
  const Rig rig;
  const PoolOfOne one{rig, {}};
  for (const auto& spec : std::vector<Spec>{{.image = debian},
                                            {.mounts = {{rig.folder("work")}}},
                                            {.workdir = "/tmp"},
                                            {.labels = {{"a", "b"}}},
                                            {.root = true},
                                            {.pids = 100}}) {
    CHECK_FALSE(one.gave(rig.start(spec)));
  }
  CHECK(one.gave(rig.start()));
}

TEST_CASE("a pooled sandbox sees its mount as it is at the claim") {
  const auto mode = GENERATE(MountMode::copy, MountMode::cow);
  const Rig rig;
  write_text(rig.folder("first") / "changed", "old\n");
  write_text(rig.folder("first") / "deleted", "");
  const PoolOfOne one{rig, {.mounts = {{.host = rig.folder("first"), .mode = mode}}}};
  const auto work = rig.folder(mode == MountMode::copy ? "second" : "first");
  fs::remove(work / "changed");
  fs::remove(work / "deleted");
  write_text(work / "changed", "new\n");
  write_text(work / "added", "");

  auto box = rig.start({.mounts = {{.host = work, .mode = mode}}});
  CHECK(one.gave(box));
  CHECK(box.info().mounts.at(0).host == work);
  CHECK(sh(box, "pwd; ls; cat changed; echo agent >changed") == "/workspace\nadded\nchanged\nnew\n");
  CHECK(box.apply().changes.size() == 1);
  CHECK(read_text(work / "changed") == "agent\n");
}

TEST_CASE("a pool gives no sandbox whose mounted folder has been replaced") {
  const Rig rig;
  const Spec spec{.mounts = {{.host = rig.folder("work"), .mode = MountMode::rw}}};
  const PoolOfOne one{rig, spec};
  fs::rename(rig.folder("work"), rig.scratch / "old");
  write_text(rig.folder("work") / "new", "");
  auto box = rig.start(spec);
  CHECK(sh(box, "ls") == "new\n");
}

TEST_CASE("a pool follows its image's tag") {
  Rig rig;
  const auto image = rig.derive_image(bare, "echo old >/version");
  const auto newer = rig.derive_image(bare, "echo new >/version");
  const auto keep = rig.adopt_image();
  const PoolOfOne one{rig, {.image = image}};
  output_of({"docker", "tag", image, keep});
  output_of({"docker", "tag", newer, image});
  CHECK(rig.start({.image = image}).read_file("/version") == "new\n");
  CHECK(eventually([&] { return !any_exists({one.container}); }));
  CHECK(one.refills());
  const auto waiting = recorded_containers(rig);
  const auto box = rig.start({.image = image});
  CHECK(waiting.contains(box.info().container_id));
  CHECK(box.read_file("/version") == "new\n");
}

TEST_CASE("tools are installed before a sandbox waits, and set up at the claim") {
  Rig rig;
  const Spec spec{
      .image = rig.derive_image(bare, "true"),
      .tools = {
          {.name = "t", .install = {{"default", {"echo a >/opt/a"}}}, .setup = {{"default", {"B=b"}}}}}};
  const PoolOfOne one{rig, spec};
  auto box = rig.start(spec);
  CHECK(one.gave(box));
  CHECK(sh(box, "cat /opt/a; echo $B") == "a\nb\n");
  CHECK(one.refills());
  CHECK(rig.manager.pools().at(0).problem.empty());
}

TEST_CASE("a name that is in use costs the pool nothing, and a failed init costs only its sandbox") {
  const Rig rig;
  const PoolOfOne one{rig, {}};
  {
    const auto holder = rig.start({.pids = 100});
    CHECK_FAILS(rig.start(), "the name is in use");
  }
  CHECK(any_exists({one.container}));
  CHECK_FAILS(rig.start({.init = {"exit 3"}}), "at step 'init'");
  CHECK_FALSE(any_exists({one.container}));
  CHECK(one.refills());
}

TEST_CASE("time limits count from the claim, and the wait has a limit of its own") {
  const Rig rig;
  SECTION("the ttl is the claim's") {
    const PoolOfOne one{rig, {.ttl = 1h}};
    auto box = rig.start({.ttl = 1s});
    CHECK(one.gave(box));
    CHECK_FAILS(box.shell("sleep 30"), "sandbox_dead");
  }
  SECTION("the limit of the wait ends at the claim") {
    const PoolOfOne one{rig, {}, 4s};
    auto box = rig.start();
    CHECK(one.gave(box));
    CHECK(box.shell("sleep 4").ok());
  }
  SECTION("one that has waited too long goes, and is passed over") {
    const PoolOfOne one{rig, {}, 1s};
    CHECK(eventually([&] { return !any_exists({one.container}); }));
    CHECK(one.pool.info().ready == 0);
    CHECK(rig.start().shell("true").ok());
  }
}

TEST_CASE("a taken sandbox is its taker's: it outlives the pool, and stays taken after a restart",
          "[docker]") {
  const Rig rig;
  // Docker 20.10 sometimes removes an auto-removed container in a restart. One that holds a file is kept.
  write_text(rig.scratch / "note", "");
  const std::vector<Mount> mounts{{rig.scratch / "note", "/tmp/note", MountMode::copy}};
  const PoolOfOne one{rig, {.mounts = mounts}};
  auto box = rig.start({.mounts = mounts, .env = {{"A", "1"}}});
  REQUIRE(output_of({"docker", "inspect", "-f", "{{.HostConfig.AutoRemove}}", rig.container}) == "false");
  one.pool.drain();
  CHECK_FAILS(one.pool.info(), "there is no pool");
  output_of({"docker", "restart", rig.container});
  CHECK(eventually([&] { return failure_of([&] { sh(box, "test $A = 1"); }) == failure_of([] {}); }));
  CHECK(one.gave(box));
}

TEST_CASE("a killed taker's sandbox goes, and so does a killed owner's pool", "[plain]") {
  const Rig rig;
  SECTION("the taker") {
    const std::string route = GENERATE("socket", "tunnel");
    fill_pool(rig, 1, {"--route", route});
    const auto waiting = recorded_containers(rig);
    Program taker{rig.cli(Words{"run", "--route", route, "-c", "echo ready; sleep 600"} + rig.spec_flags())};
    taker.expect("ready");
    CHECK(waiting.contains(rig.manager.inspect(rig.name).container_id));
    taker.signal(SIGKILL);
    CHECK(poll_until(Deadline{5s}, [&] { return !any_exists(waiting); }));
  }
  SECTION("the owner") {
    Program owner{
        {"env", "SANDBOXCTL_STATE_DIR=" + rig.state.string(), beside_tests("test_pool_owner"), bare}};
    owner.expect("ready");
    // So that one of them was made by the background process.
    CHECK(rig.start().shell("true").ok());
    CHECK(eventually([&] { return rig.manager.pools().at(0).ready == 2; }));
    const auto waiting = recorded_containers(rig);
    CHECK(waiting.size() == 2);
    owner.signal(SIGKILL);
    CHECK(poll_until(Deadline{5s}, [&] { return !any_exists(waiting); }));
    CHECK(rig.gc().size() == 1);
    CHECK(rig.leftovers().empty());
  }
}

TEST_CASE("pool fill, ls and drain") {
  const Rig rig;
  const auto id = fill_pool(rig, 3, {"--mount", rig.folder("work")});
  CHECK(fill_pool(rig, 2, {"--mount", rig.folder("work")}) == id);
  const auto waiting = recorded_containers(rig);
  CHECK(waiting.size() == 2);
  CHECK_THAT(output_of(rig.cli({"pool", "ls"})), Has(id + "  2/2"));
  CHECK_THAT(output_of(rig.cli({"pool", "ls", "--json"})), Has(R"("ready":2)"));

  const auto started = run(rig.cli(Words{"start", "-v", "--mount", rig.folder("work")} + rig.spec_flags()));
  CHECK_THAT(started.err, Has("claim: ") && !Has("create: "));
  CHECK(waiting.contains(rig.manager.inspect(rig.name).container_id));
  CHECK_THAT(run(rig.cli({"pool", "drain", "--image", debian})).err, Has("pool takes"));
  CHECK_THAT(run(rig.cli({"pool", "drain", "../x"})).err, Has("there is no pool"));
  CHECK(output_of(rig.cli({"pool", "drain"})) == id);

  // Though it is not durable, its work outlasts its container.
  output_of(rig.cli({"shell", rig.name, "-c", "echo kept >file"}));
  kill_container(rig.container);
  CHECK(eventually([&] { return !any_exists(waiting); }));
  CHECK_THAT(output_of(rig.cli({"diff", rig.name})), Has("+kept"));
  rig.manager.stop(rig.name, {.force = true});
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a pool that cannot work is refused, and a refill that fails says why") {
  const Rig rig;
  const auto spec = rig.complete({});
  CHECK_FAILS(rig.manager.pool(spec, {.size = 0}), "from 1 to 1000");
  CHECK_FAILS(rig.manager.pool(spec, {.program = "/nowhere"}), "not at /nowhere");
  CHECK_FAILS(rig.manager.pool({.publish = {{80, 8080}}}), "one local port");
  CHECK_FAILS(rig.manager.pool(rig.complete({.runtime = "missing"})), "at step 'create'");
  CHECK(rig.leftovers().empty());

  const PoolOfOne one{rig, {.mounts = {{.host = rig.folder("gone"), .mode = MountMode::copy}}}};
  fs::remove(rig.folder("gone"));
  const Spec other{.mounts = {{.host = rig.folder("other"), .mode = MountMode::copy}}};
  CHECK(one.gave(rig.start(other)));
  CHECK(eventually([&] { return contains(one.pool.info().problem, "has been removed"); }));
  // The next start mends it.
  CHECK(rig.start(other).shell("true").ok());
  CHECK(one.refills());
}

TEST_CASE("a detached pool with a mount is the same pool after a reboot", "[docker]") {
  const Rig rig;
  const auto fill = rig.cli({"pool", "fill", "-n", "1", "--image", bare, "--network", "none", "--pull",
                             "never", "--mount", rig.folder("work")});
  output_of(fill);
  write_text(rig.scratch / "boot_id", "another-boot\n");
  // Only this one program sees the other boot id.
  output_of(Words{"unshare", "--mount", "sh", "-ec",
                  R"(mount --bind "$0" /proc/sys/kernel/random/boot_id; exec "$@")",
                  rig.scratch / "boot_id"} +
            fill);
  CHECK(rig.manager.pools().size() == 1);
}

}  // namespace sandboxctl::test
