#include <csignal>
#include <set>

#include "base/text.h"
#include "support/killer.h"
#include "support/ledger.h"
#include "support/remains.h"
#include "support/small_disk.h"

namespace sandboxctl::test {
namespace {

constexpr auto set_state =
    "set_state() { A=$1; rm -rf only-*; mkdir only-$1; echo $1 | tee /tmp/file only-$1/file >file; }; "
    "set_state ";
constexpr auto get_state = "echo $A only-* $(cat /tmp/file only-*/file file)";

std::string state_text(const std::string& name) {
  return join({name, "only-" + name, name, name, name}, " ") + "\n";
}

bool has_file(const fs::path& state, const std::string& name) {
  return run({"sh", "-c", R"(ls "$0"/*/"$1")", state, name}).status == 0;
}

}  // namespace

TEST_CASE("checkpoints of a busy SQLite writer are consistent 100 times of 100") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer, .mounts = {{rig.folder("work")}}, .discard_work = true});
  box.write_file("/tmp/ledger.py", ledger_program);
  const auto writer = box.spawn({"python3", "/tmp/ledger.py", "write", "/tmp/db", "/workspace/db"});
  REQUIRE(writer.read(0, 60s).data.starts_with("writing"));
  Words labels;
  while (labels.size() < 100) labels.push_back(box.checkpoint());
  CHECK_FALSE(writer.info().result);
  std::set<std::string> contents;
  for (const auto& label : labels) {
    box.rollback(label);
    contents.insert(sh(box, "cksum /tmp/db"));
    REQUIRE(sh(box, "python3 -S /tmp/ledger.py check /tmp/db /workspace/db") == "ok 0\nok 0\nTrue\n");
  }
  CHECK(contents.size() > 50);
}

TEST_CASE("a rollback that is killed leaves the sandbox as it was before or as it is after") {
  const std::string call = GENERATE("rename", "mkdir", "sendto");
  const Rig rig;
  const Caller user{rig};
  const bool is_in_place = call == "sendto";
  user.start(is_in_place ? "copy" : "cow");
  user.as_agent(std::string{set_state} + "old");
  user.must("checkpoint", is_in_place ? Words{"old", "--workspace"} : Words{"old"});
  user.as_agent("set_state new");
  const auto before = user.as_agent(get_state);
  const auto after = is_in_place ? "new only-old new old old\n" : state_text("old");
  std::set<std::string> seen;
  kill_at_each(user, is_in_place ? "send" : call, {"rollback", rig.name, "old"}, [&] {
    // No call of ours may be needed to bring the sandbox back.
    REQUIRE(eventually([&] { return !has_file(rig.state, "rollback.json"); }));
    CHECK(rig.gc().empty());
    const auto now = user.as_agent(get_state);
    REQUIRE((now == before || now == after));
    CHECK_THAT(user.must("diff", {"--stat"}), Has(now == before ? "only-new/file" : "only-old/file"));
    seen.insert(now);
    user.as_agent("set_state new");
  });
  CHECK(seen.size() == 2);
  user.must("stop", {"--force"});
  CHECK(rig.leftovers().empty());
}

TEST_CASE(
    "a checkpoint, a fork or a pause that is killed leaves the sandbox running, and nothing that counts "
    "half") {
  const std::string verb = GENERATE("checkpoint", "fork", "pause");
  const Rig rig;
  const Caller user{rig};
  user.start("cow", bare, {"--discard-work"});
  user.as_agent(std::string{set_state} + "0");
  int round = 0;
  kill_at_each(user, verb == "pause" ? "(send|recv)" : "(mkdir|rename)", {verb, rig.name}, [&] {
    if (verb == "pause" && rig.manager.inspect(rig.name).state == "paused") user.must("resume");
    REQUIRE(user.as_agent(get_state) == state_text(std::to_string(round)));
    user.as_agent("set_state " + std::to_string(++round));
  });
  user.must("resume");
  if (verb == "checkpoint") {
    user.as_agent("set_state later");
    user.must("rollback");
    CHECK(user.as_agent(get_state) == state_text(std::to_string(round)));
  }
  rig.manager.gc();
  for (const auto& one : rig.manager.list()) {
    if (one.name.starts_with(rig.name)) rig.manager.stop(one.name, {.force = true});
  }
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a resume that is killed leaves the sandbox ended, or running with its entrypoint") {
  const std::string call = GENERATE("(mkdir|rename|unlink)", "(send|recv|poll)");
  Rig rig;
  const auto image = rig.derive_image(bare, "true", {R"(CMD ["sleep", "300"])"});
  const Caller user{rig};
  user.start("cow", image, {"--run-entrypoint", "--discard-work"});
  const auto end = [&] {
    kill_container(rig.container);
    REQUIRE(eventually([&] { return rig.manager.inspect(rig.name).state != "running"; }));
  };
  const auto has_watchdog = [&] { return run({"pgrep", "-f", "sandboxctl resume " + rig.name}).status == 0; };
  end();
  int finished = 0;
  kill_at_each(user, call, {"resume", rig.name}, [&] {
    REQUIRE(eventually(std::not_fn(has_watchdog)));
    CHECK_FALSE(has_file(rig.state, "resuming"));
    if (rig.manager.inspect(rig.name).state != "running") return;
    CHECK(rig.manager.attach(rig.name).processes().size() == 1);
    ++finished;
    end();
  });
  CHECK(finished > 0);
}

TEST_CASE("the work of an owner that is killed in a rollback is saved whole") {
  const Rig rig;
  const Caller user{rig};
  const auto mode = GENERATE(MountMode::cow, MountMode::copy);
  Program owner{
      rig.cli(Words{"run", "--mount", user.work.string() + ":/workspace:" + std::string{to_string(mode)},
                    "-c", "echo ready; sleep 300"} +
              rig.spec_flags())};
  owner.expect("ready");
  auto box = rig.manager.attach(rig.name);
  box.exec({"sh", "-c", "echo old >file"});
  box.checkpoint();
  box.exec({"sh", "-c", "echo new | tee extra >file"});
  // The owner's command would end with the rollback, and the owner with it.
  owner.signal(SIGSTOP);
  // With no shell the watchdog does nothing, as if the kill had hit it too.
  const Words without_shell{"unshare", "-m", "bash", "-c", R"(mount --bind /bin/true /bin/sh && exec "$@")",
                            "-"};
  for (int use = 1; !has_file(rig.state, "rollback.json"); ++use) {
    REQUIRE(
        run(without_shell + Words{"env", "ASAN_OPTIONS=detect_leaks=0",
                                  "SANDBOXCTL_STATE_DIR=" + rig.state.string(), "strace", "-o", "/dev/null",
                                  "-e", "inject=/^rename:signal=KILL:when=" + std::to_string(use),
                                  beside_tests("sandboxctl"), "rollback", rig.name, "1"})
            .status == 137);
  }
  owner.signal(SIGKILL);
  owner.finish();
  CHECK(rig.manager.inspect(rig.name).state == "saved");
  rig.manager.apply(rig.name);
  CHECK(user.on_host("grep . * /dev/null") == "file:old\n");
  rig.manager.apply(rig.name + "@" + "before-rollback-2", {.force = true});
  CHECK(user.on_host("grep . *") == "extra:new\nfile:new\n");
}

TEST_CASE("a full disk leaves the sandbox as it was before a checkpoint or a rollback, or as it is after") {
  const Rig rig;
  const SmallDisk disk{rig.folder("state")};
  auto box = rig.start({.mounts = {{rig.folder("work")}}, .discard_work = true});
  sh(box, std::string{set_state} + "old");
  box.checkpoint("old");
  const bool rolls_back = GENERATE(false, true);
  int failures = 0;
  for (std::uintmax_t room = 0;; room += 4 * KiB, ++failures) {
    sh(box, "set_state new");
    disk.fill(room);
    const auto failure = failure_of([&] { rolls_back ? box.rollback("old").label : box.checkpoint(); });
    disk.make_room();
    INFO(failure);
    const auto now = sh(box, get_state);
    const bool has_failed = failure != "no error";
    REQUIRE((now == state_text(rolls_back && !has_failed ? "old" : "new") ||
             (contains(failure, "tries again") && now == state_text("old"))));
    if (!has_failed) break;
  }
  CHECK(failures > 1);
  box.stop({.force = true});
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
