#include "base/text.h"
#include "support/caller.h"
#include "support/remains.h"

namespace sandboxctl::test {
namespace {

// Only another sandbox's limit shows that so much time has passed, with no sleep.
void outwait(std::chrono::milliseconds limit) {
  const Rig rig;
  auto clock = rig.start({.ttl = limit});
  CHECK_FAILS(clock.shell("sleep 300"), "sandbox_dead");
}

}  // namespace

TEST_CASE("a pause stops the processes and every time limit, and leaves the files readable") {
  const Rig rig;
  auto box =
      rig.start({.mounts = {{rig.folder("work")}}, .ttl = 4s, .idle_timeout = 3s, .discard_work = true});
  const auto counter =
      box.spawn({"bash", "-c", "echo; while :; do echo $((n += 1)) >>count; done"}, {.timeout = 4s});
  REQUIRE(counter.read(0, 60s).data == "\n");
  box.pause();
  box.pause();
  box.write_file("note", "written in the pause");
  const auto size = box.list(".").at(0).size;
  CHECK(rig.manager.inspect(rig.name).state == "paused");
  CHECK_THAT(output_of(rig.cli({"ls", "--json"})), Has(R"("state":"paused")"));
  CHECK_FAILS(box.shell("true"), "conflict: the sandbox is paused");
  CHECK_FAILS(box.spawn({"true"}), "sandboxctl resume");
  CHECK_FALSE(box.diff({.detail = Detail::names}).changes.empty());
  box.checkpoint({}, {.workspace = true});
  outwait(4s);
  CHECK(box.list(".").at(0).size == size);

  output_of(rig.cli({"resume", rig.name}));
  box.extend(1h);
  CHECK(box.info().state == "running");
  CHECK_FALSE(counter.info().result);
  CHECK(eventually([&] { return box.list(".").at(0).size > size; }));
}

TEST_CASE("a ttl can be extended, also across a rollback") {
  const Rig rig;
  auto box = rig.start({.ttl = 3s});
  box.checkpoint();
  output_of(rig.cli({"extend", rig.name, "1h"}));
  box.rollback();
  outwait(3s);
  CHECK(sh(box, "echo alive") == "alive\n");
  CHECK_FAILS(box.extend(0s), "from 1 ms to a year");
  const Rig other;
  CHECK_FAILS(other.start().extend(1h), "has no ttl");
}

TEST_CASE("a detached sandbox that has ended comes back with its files, shell state, ports and entrypoint") {
  const std::string ending = GENERATE("--ttl", "--idle-timeout", "a kill");
  Rig rig;
  const auto image = rig.derive_image(bare, "mkdir -m 777 /data",
                                      {"VOLUME /data", R"(CMD ["sh", "-c", "echo started >>/data/starts"])"});
  const Caller user{rig};
  user.start(
      "cow", image,
      Words{"--run-entrypoint", "--env", "FROM_SPEC=spec", "--network", "public", "--publish", "0:8000"} +
          (ending == "a kill" ? Words{} : Words{ending, "3s"}));
  auto box = rig.manager.attach(rig.name);
  box.wait_for_file("/data/starts");
  as_root(box, "echo package >/usr/bin/installed");
  sh(box, "echo work | tee /data/file >file; A=1; cd /tmp");
  if (ending == "a kill") {
    REQUIRE(eventually([&] {
      return box.exec({"grep", "-rq", "A=", "/opt/sandboxctl/private/settings"}, {.user = "root"}).ok();
    }));
    kill_container(rig.container);
  }
  REQUIRE(eventually([&] { return rig.manager.inspect(rig.name).state == "saved"; }));
  CHECK_THAT(user.call("shell", {"-c", "true"}).err, Has("sandboxctl resume " + rig.name));
  CHECK_THAT(user.must("diff"), Has("+work"));

  user.must("resume");
  user.must("resume");
  CHECK(sh(box,
           "until [ $(wc -l </data/starts) = 2 ]; do :; done; echo $A $FROM_SPEC $PWD $(cat "
           "/usr/bin/installed /data/file /workspace/file)") == "1 spec /tmp package work work\n");
  CHECK(box.info().state == "running");
  CHECK(box.info().ports.size() == 1);
  // The bit is NET_ADMIN.
  CHECK(as_root(box, "echo $((0x$(sed -n 's/CapBnd:.//p' /proc/self/status) >> 12 & 1))") == "0\n");
  if (ending == "--ttl") CHECK_FAILS(box.shell("sleep 300"), "sandbox_dead");
  user.must("stop", {"--force"});
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a detached sandbox stays after its time limit with no mount, and also when it came from a pool") {
  const bool is_from_pool = GENERATE(false, true);
  const Rig rig;
  std::optional<Pool> pool;
  if (is_from_pool)
    pool.emplace(rig.manager.pool(rig.complete({}), {.size = 1, .program = beside_tests("sandboxctl")}));
  auto box = rig.start({.ttl = 2s, .durable = true});
  box.detach();
  sh(box, "A=1; echo kept >/tmp/file");
  CHECK_FAILS(box.shell("sleep 300"), "sandboxctl resume");
  CHECK_FAILS(rig.manager.attach(rig.name).shell("true"), "sandboxctl resume " + rig.name);
  CHECK(eventually([&] {
    return rig.manager.inspect(rig.name).state == (is_from_pool || is_on_cluster() ? "expired" : "exited");
  }));
  CHECK(rig.gc().empty());
  auto again = rig.manager.resume(rig.name);
  CHECK(sh(again, "echo $A $(cat /tmp/file)") == "1 kept\n");
}

TEST_CASE("an owned sandbox is not resumed, and leaves only its work") {
  const Rig rig;
  auto box = rig.start({.mounts = {{rig.folder("work")}}, .ttl = 2s});
  sh(box, "echo work >file");
  CHECK_FAILS(box.shell("sleep 300"), "sandbox_dead");
  CHECK_FAILS(box.resume(), "only a detached sandbox comes back");
  box.close();
  CHECK_FAILS(rig.manager.resume(rig.name), "take any work with 'sandboxctl apply " + rig.name);
}

TEST_CASE("resume ends the engine's own pause too", "[docker]") {
  const Rig rig;
  auto box = rig.start();
  output_of({"docker", "pause", rig.container});
  rig.manager.resume(rig.name);
  CHECK(sh(box, "echo runs") == "runs\n");
}

}  // namespace sandboxctl::test
