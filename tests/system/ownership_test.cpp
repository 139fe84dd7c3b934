#include <csignal>
#include <future>

#include "support/caller.h"
#include "support/faulty_engine.h"
#include "support/remains.h"

namespace sandboxctl::test {

TEST_CASE("a container that never started goes at the next start", "[docker]") {
  const Rig rig;
  std::promise<Program*> owner;
  const FaultyEngine engine{rig.scratch / "engine",
                            [&](std::size_t, std::string& call) -> FaultyEngine::Action {
                              if (!call.starts_with("PUT")) return {};
                              owner.get_future().get()->signal(SIGKILL);
                              return {FaultyEngine::reply(500, "")};
                            }};
  Program cli{
      rig.cli(Words{"start", "--engine", engine.url(), "--mount", rig.folder("work")} + rig.spec_flags())};
  owner.set_value(&cli);
  CHECK(cli.finish().status == 137);
  CHECK(rig.manager.inspect(rig.name).state == "created");
  CHECK_THAT(output_of(rig.cli({"gc", "--dry-run"})), Has(rig.container + "  " + rig.state.string()));
  CHECK(has_container(rig.container));
  rig.start().stop();
  CHECK((rig.leftovers() + mounts_into(rig)).empty());
}

TEST_CASE("gc spares what is alive, detached, another user's or not ours", "[docker]") {
  const Rig rig;
  const Rig others;
  auto alive = rig.start({.name = rig.name + "-alive"});
  output_of(rig.cli(Words{"start"} + rig.spec_flags()));
  // Not ours, though it has every label of a dead owner's sandbox.
  const auto home = output_of(
      {"docker", "inspect", "--format", R"({{index .Config.Labels "sandboxctl.home"}})", rig.container});
  const auto foreign = output_of(
      {"docker", "create", "--label", "sandboxctl.home=" + home, "--label", "sandboxctl.format=1", bare});
  output_of({"docker", "create", "--name", others.container, "--label", "sandboxctl.home=another", "--label",
             "sandboxctl.format=1", bare});
  write_text(rig.state / "notes.txt", "");
  const auto far = rig.folder("state/0123456789abcdef");
  write_text(far / "machine", "another-boot\nanother-host\n");
  write_text(far.string() + ".owner", "");

  CHECK(output_of(rig.cli({"gc", "--json"})) == R"({"images":[],"leftovers":[]})");
  CHECK(alive.shell("true").ok());
  CHECK(rig.manager.attach(rig.name).shell("true").ok());
  CHECK(has_container(others.container));
  CHECK(run({"docker", "rm", foreign}).status == 0);
  CHECK(fs::remove(rig.state / "notes.txt"));

  alive.stop();
  output_of({"docker", "rm", "--force", rig.container});
  // Ours after all, from before a reboot.
  write_text(far / "machine", "another-boot\n" + read_text("/proc/sys/kernel/hostname"));
  CHECK(rig.gc().size() == 2);
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a ttl ends a busy sandbox from inside, and run still saves the work") {
  const Rig rig;
  const auto finished =
      run(rig.cli(Words{"run", "--ttl", "5s", "--mount", rig.folder("work"), "-c", "touch new; sleep 300"} +
                  rig.spec_flags()));
  CHECK(finished.status == 125);
  CHECK_THAT(finished.err, Has("its ttl has passed") && Has("is saved"));
  CHECK(!has_container(rig.container));
  CHECK(rig.manager.inspect(rig.name).saved_work == "1 unapplied change");
}

TEST_CASE("a run whose container is killed says so, and leaves nothing") {
  const Rig rig;
  Program cli{
      rig.cli(Words{"run", "--mount", rig.folder("work"), "-c", "echo ready; sleep 300"} + rig.spec_flags())};
  cli.expect("ready");
  cli.signal(SIGSTOP);
  kill_until_gone(rig.container);
  cli.signal(SIGCONT);
  CHECK_THAT(cli.finish().err, Has("is gone") && !Has("is kept"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("an idle timeout waits for a command, and then ends a detached sandbox") {
  const Rig rig;
  auto box = rig.start({.idle_timeout = 5s, .durable = true});
  box.detach();
  CHECK(box.shell("sleep 6; sleep 300 &").ok());
  CHECK(eventually([&] { return rig.manager.inspect(rig.name).state != "running"; }));
  CHECK(rig.gc().empty());
  box.stop();
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a detached sandbox's work outlasts its time limit") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  user.on_host("git init -qb main; touch gone; git add .; git commit -qm first");
  user.start(mode, devcontainer, {"--idle-timeout", "5s"});
  user.as_agent("rm gone; echo work >new; git commit -qam second");
  REQUIRE(eventually([&] { return rig.manager.inspect(rig.name).state == "saved"; }));
  CHECK(rig.gc().empty());
  CHECK_THAT(user.call("stop").err, Has("2 unapplied changes and unfetched commits"));
  CHECK(user.must("apply") == "deleted   gone\nadded     new\n");
  user.must("fetch");
  user.must("stop");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a sandbox that is detached late keeps its work at its time limit, and runs no more") {
  const Rig rig;
  {
    auto box = rig.start({.mounts = {{.host = rig.folder("work"), .mode = MountMode::copy}}, .ttl = 5s});
    box.detach();
    CHECK_FAILS(box.shell("touch new; sleep 300"), "its ttl has passed");
  }
  CHECK_FAILS(rig.manager.attach(rig.name).exec({"true"}), "its ttl has passed");
  CHECK(rig.manager.inspect(rig.name).state == "saved");
  CHECK(rig.manager.apply(rig.name).changes.size() == 1);
}

TEST_CASE("a sandbox that is detached late keeps its work when its container goes") {
  const auto mode = GENERATE(MountMode::cow, MountMode::copy);
  const Rig rig;
  const auto work = rig.folder("work");
  write_text(work / "gone", "");
  auto box = rig.start({.mounts = {{.host = work, .mode = mode}}});
  box.detach();
  sh(box, "rm gone; echo work >new");
  const auto states = [&] {
    std::string found;
    for (const auto& one : rig.manager.list()) found += one.name == rig.name ? one.state : "";
    return found;
  };
  CHECK(states() == "running");
  const auto volumes = volumes_of(rig.container);
  kill_until_gone(rig.container);

  CHECK(states() == "saved");
  CHECK(rig.gc().empty());
  CHECK_FAILS(rig.manager.attach(rig.name), "only its work is left");
  CHECK_FAILS(box.stop(), "2 unapplied changes");
  CHECK(box.diff().changes.size() == 2);
  rig.manager.apply(rig.name);
  CHECK(output_of({"env", "-C", work, "grep", "-r", ""}) == "new:work");
  rig.manager.stop(rig.name);
  CHECK((states() + rig.leftovers()).empty());
  for (const auto& volume : volumes) CHECK_FALSE(has_volume(volume));
}

TEST_CASE("stopping a sandbox that was detached late leaves nothing") {
  const Rig rig;
  rig.start({.mounts = {{rig.folder("work")}}, .labels = {{"test", rig.name}}}).detach();
  rig.manager.stop(rig.name);
  CHECK(containers_with("test=" + rig.name).empty());
  CHECK((rig.leftovers() + mounts_into(rig)).empty());
}

}  // namespace sandboxctl::test
