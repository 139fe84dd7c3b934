#include <atomic>
#include <csignal>

#include "base/rollback.h"
#include "base/text.h"
#include "support/caller.h"
#include "support/faulty_engine.h"
#include "support/ledger.h"
#include "support/remains.h"

namespace sandboxctl::test {

TEST_CASE("a fork, a snapshot and an apply each hold one instant of a busy SQLite writer") {
  Rig rig;
  const auto image = rig.derive_image(devcontainer, "mkdir -m 777 /data", {"VOLUME /data"});
  const auto first = rig.folder("first"), second = rig.folder("second");
  auto box = rig.start({.image = image,
                        .mounts = {{.host = first, .guest = "/first"},
                                   {.host = second, .guest = "/second", .mode = MountMode::copy}}});
  box.write_file("/tmp/ledger.py", ledger_program);
  const auto writer =
      box.spawn({"python3", "/tmp/ledger.py", "write", "/tmp/db", "/first/db", "/second/db", "/data/db"});
  REQUIRE(writer.read(0, 60s).data.starts_with("writing"));
  const std::string check = "python3 /tmp/ledger.py check /tmp/db /first/db /second/db";

  auto forks = box.fork();
  CHECK(sh(forks[0], check + " /data/db") == "ok 0\nok 0\nok 0\nok 0\nTrue\n");
  forks[0].stop({.force = true});

  const auto tag = rig.adopt_image();
  box.snapshot(tag);
  const auto from_snapshot =
      is_on_local_engine()
          ? rig.cli({"run", "--root", "--network", "none", "--image", tag, "--", "sh"})
          : Words{"docker", "run", "--rm", "--network", "none", "--user", "0", "--entrypoint", "sh", tag};
  CHECK(output_of(from_snapshot + Words{"-c", check + " /data/db"}) == "ok 0\nok 0\nok 0\nok 0\nTrue");

  box.apply();
  CHECK(output_of({"python3", "-c", ledger_program, "check", first / "db", second / "db"}) ==
        "ok 0\nok 0\nTrue");
  CHECK_FALSE(writer.info().result);
  box.stop({.force = true});
}

TEST_CASE("a fork and a snapshot have the history that the agent's git borrows, and its renamed folders") {
  Rig rig;
  const Caller user{rig};
  user.on_host("git init -q; mkdir src; echo one >src/file; git add .; git commit -qm first; git gc -q");
  auto box = rig.start({.image = devcontainer, .mounts = {{user.work}}});
  sh(box, "git mv src lib && git commit -qm second");
  const auto probe =
      "git fsck --no-progress && git log --format=%s && git status -s && git show HEAD^:src/file && ls . lib";
  const std::string expected = "second\nfirst\none\n.:\nlib\n\nlib:\nfile\n";

  const auto tag = rig.adopt_image();
  box.snapshot(tag);
  auto forks = box.fork();
  box.stop({.force = true});
  user.on_host("rm -rf .git");
  CHECK(sh(forks[0], probe) == expected);
  forks[0].stop({.force = true});
  auto again = rig.start({.image = tag});
  CHECK(sh(again, probe) == expected);
}

TEST_CASE("a fork and a snapshot have a single mounted file, and what the agent put beside it", "[docker]") {
  Rig rig;
  const auto file = rig.folder("work") / "file";
  write_text(file, "host\n");
  auto box = rig.start({.mounts = {{file, "/workspace/file", MountMode::copy}}, .discard_work = true});
  sh(box, "cd /workspace; echo agent >>file; echo beside >other");
  auto forks = box.fork();
  CHECK(sh(forks[0], "cat file other") == "host\nagent\nbeside\n");
  CHECK(forks[0].diff().patch() == box.diff().patch());
  const auto tag = rig.adopt_image();
  box.snapshot(tag);
  CHECK(output_of({"docker", "run", "--rm", "--network", "none", tag, "cat", "/workspace/file",
                   "/workspace/other"}) == "host\nagent\nbeside");
}

TEST_CASE("a fork that fails leaves no saved work, and its parent goes on", "[docker]") {
  const Rig rig;
  std::atomic<int> forks_made = 0;
  const FaultyEngine engine{
      rig.scratch / "engine", [&](std::size_t, std::string& call) {
        if (!contains(call, "/create?name=sandboxctl-" + rig.name + "-") || ++forks_made < 2)
          return FaultyEngine::Action{};
        return FaultyEngine::Action{.reply = FaultyEngine::reply(500, R"({"message": "injected"})")};
      }};
  const Manager manager{{.engine = engine.url(), .state_dir = rig.state}};
  auto parent = manager.start(rig.complete({.mounts = {{rig.folder("work")}}}));
  sh(parent, "echo work >file");
  CHECK_FAILS(parent.fork(2), "injected");
  CHECK(sh(parent, "cat file") == "work\n");
  parent.stop({.force = true});
  CHECK(rig.leftovers().empty());
}

TEST_CASE("forks have the parent's files, changes and shell state, and then diverge") {
  const auto mode = GENERATE(MountMode::cow, MountMode::copy, MountMode::rw);
  CAPTURE(to_string(mode));
  const Rig rig;
  const auto folder = rig.folder("work");
  output_of({"env", "-C", folder, "bash", "-ec", "mkdir sub redone; touch gone kept sub/old redone/old"});
  auto parent = rig.start({.mounts = {{.host = folder, .mode = mode}}, .env = {{"FROM_SPEC", "spec"}}});
  sh(parent,
     "rm -r gone redone; mkdir redone; echo base | tee /tmp/file >new; A=1; greet() { echo hi; }; cd sub");
  parent.shell("B=2", {.session = "other"});
  const auto host_before = host_tree(folder);
  const auto parents_diff = mode == MountMode::rw ? "" : parent.diff().patch();

  auto forks = parent.fork(2);
  const auto image = image_of(forks[0].info().container_id);
  for (auto& fork : forks) {
    CHECK(sh(fork, "greet; echo $A $FROM_SPEC $PWD; cat /tmp/file; find .. -type f | sort") ==
          "hi\n1 spec /workspace/sub\nbase\n../kept\n../new\n../sub/old\n");
    CHECK(fork.shell("echo $B", {.session = "other"}).out == "2\n");
    CHECK(fork.diff().patch() == parents_diff);
    CHECK(fork.info().token != parent.info().token);
    sh(fork, "A=" + fork.name() + "; echo $A | tee /tmp/file >../new");
  }
  const auto probe = "echo $A $(cat /tmp/file ../new)";
  CHECK(sh(parent, probe) == "1 base base\n");
  CHECK(host_tree(folder) == host_before);
  parent.stop({.force = true});
  for (auto& fork : forks)
    CHECK(sh(fork, probe) == fork.name() + " " + fork.name() + " " + fork.name() + "\n");

  forks[1].apply();
  CHECK(read_text(folder / "new") == forks[1].name() + "\n");
  CHECK_FAILS(forks[0].apply(), "conflict");
  for (auto& fork : forks) fork.stop({.force = true});
  CHECK(rig.leftovers().empty());
  CHECK_FALSE(has_image(image));
}

TEST_CASE("an ordinary user can fork a fork from the command line", "[docker]") {
  const Rig rig;
  const Caller user{rig, 1000};
  user.start("cow");
  user.as_agent("echo work >file; A=1");
  const auto child = output_of(user.cli({"fork", rig.name}));
  const auto grandchild = output_of(user.cli({"fork", child, "-n", "1"}));
  CHECK(run(user.cli({"shell", grandchild, "-c", "echo $A; cat file; id -u"})).out == "1\nwork\n1000\n");
  CHECK_THAT(user.call("fork", {"-n", "0"}).err, Has("from 1 to 256"));
  output_of(user.cli({"stop", "--force", rig.name, child, grandchild}));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a snapshot runs under plain Docker as the original does, and holds no --env value or shell state",
          "[docker]") {
  const bool has_mount = GENERATE(true, false);
  Rig rig;
  const auto original =
      rig.derive_image(bare, "mkdir /workspace; touch /workspace/hidden",
                       {"USER nobody", R"(ENTRYPOINT ["bash", "-c"])", R"(CMD ["id -un"])"});
  const auto folder = rig.folder("work");
  write_text(folder / "file", "host\n");
  Spec spec{.image = original, .env = {{"KEY", "value-of-env"}}, .init = {"INIT=value-of-init"}};
  if (has_mount) spec.mounts = {{folder}};
  auto box = rig.start(spec);
  sh(box, "STATE=value-of-state; echo made >/tmp/made");
  if (has_mount) sh(box, "echo agent >>file");

  const auto tag = "sandboxctl-local/" + rig.name + ":snapshot";
  const Rollback remove{[&] { run({"docker", "rmi", tag}); }};
  box.snapshot(tag);
  box.stop({.force = true});
  CHECK(rig.leftovers().empty());

  const Words plain{"docker", "run", "--rm", "--network", "none", tag};
  CHECK(output_of(plain) == "nobody");
  CHECK(output_of(plain + Words{"cat /tmp/made /workspace/*"}) == (has_mount ? "made\nhost\nagent" : "made"));
  CHECK(run({"bash", "-c", "docker save " + tag + " | grep -ac value-of-"}).out == "0\n");

  auto again = rig.start({.image = tag});
  CHECK(sh(again, "echo [$KEY$STATE]; id -un; cat /tmp/made") == "[]\nagent\nmade\n");
  if (has_mount) CHECK(sh(again, "echo more >>file; pwd") == "/workspace\n");
}

TEST_CASE("a snapshot has a VOLUME as the sandbox has it, and nothing of our private volume", "[docker]") {
  Rig rig;
  const auto image = rig.derive_image(bare, "mkdir -m 777 /data; echo old | tee /data/gone >/data/changed",
                                      {"VOLUME /data"});
  auto box = rig.start({.image = image, .env = {{"KEY", "value-of-env"}}, .durable = true});
  sh(box, "rm -f /data/*; echo new | tee /data/changed >/data/added; STATE=value-of-state");
  const auto tag = rig.adopt_image();
  box.snapshot(tag);
  CHECK(output_of({"docker", "run", "--rm", "--network", "none", tag, "sh", "-c",
                   "grep -r . /data | sort"}) == "/data/added:new\n/data/changed:new");
  CHECK(run({"bash", "-c", "docker save " + tag + " | grep -ac value-of-"}).out == "0\n");
}

TEST_CASE("a snapshot that is killed leaves no image", "[docker]") {
  Rig rig;
  const auto label = "of-test=" + rig.name;
  const auto image = rig.derive_image(bare, "true", {"LABEL " + label});
  auto box = rig.start({.image = image, .mounts = {{rig.folder("work")}}});
  const auto images = [&] {
    return output_of({"docker", "images", "--all", "--quiet", "--filter", "label=" + label});
  };
  const auto before = images();
  std::atomic<pid_t> victim = 0;
  const FaultyEngine engine{rig.scratch / "engine", [&](std::size_t, std::string& call) {
                              if (contains(call, "/archive") && eventually([&] { return victim != 0; }))
                                ::kill(victim, SIGKILL);
                              return FaultyEngine::Action{};
                            }};
  Program cli{rig.cli({"snapshot", rig.name, rig.adopt_image(), "--engine", engine.url()})};
  victim = cli.pid();
  REQUIRE(cli.finish().status == 128 + SIGKILL);
  CHECK(images() != before);
  rig.manager.gc();
  CHECK(images() == before);
  CHECK(sh(box, "echo runs") == "runs\n");
}

TEST_CASE("a start from a snapshot copies the server anew", "[docker]") {
  const Rig rig;
  auto box = rig.start();
  as_root(box,
          "cd /opt/sandboxctl; for file in *; do [ -d $file ] || { rm $file; echo broken >$file; }; done");
  const auto tag = "sandboxctl-local/" + rig.name;
  const Rollback remove{[&] { run({"docker", "rmi", tag}); }};
  output_of(rig.cli({"snapshot", rig.name, tag}));
  box.stop();
  auto again = rig.start({.image = tag});
  CHECK(sh(again, "id -un") == "agent\n");
}

}  // namespace sandboxctl::test
