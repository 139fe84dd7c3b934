// What every engine does alike. It runs on Docker, and podman_test and cluster_suite_test run it on theirs.
#include "base/socket.h"
#include "base/text.h"
#include "support/pty.h"
#include "support/rig.h"
#include "support/shell_cases.h"

namespace sandboxctl::test {
namespace {

void check_commands(Sandbox& box) {
  CHECK(sh(box, "whoami; grep CapEff /proc/self/status; echo \"$ODD\"") ==
        "agent\nCapEff:\t0000000000000000\n$(HOME) $$ é\n");
  // This asks the kernel, since gVisor's /proc leaves the flag out.
  CHECK(sh(box, "/tmp/busybox setpriv --dump | grep no_new_privs") == "no_new_privs: 1\n");
  CHECK(as_root(box, "id -u") == "0\n");
  CHECK_FALSE(box.shell("kill 1 || ls /opt/sandboxctl/private || : >/opt/sandboxctl/mine").ok());
  const auto bytes = random_bytes(3 * MiB, 1);
  CHECK((box.exec({"cat"}, {.input = bytes, .max_output = 4 * MiB}).out == bytes));
  const auto process = box.spawn({"bash", "-c", "echo up; sleep 300"});
  CHECK(process.read(0, 30s).data == "up\n");
}

void check_files(const Rig& rig, Sandbox& box) {
  const auto bytes = random_bytes(8 * MiB, 2);
  box.write_file("/tmp/large", bytes);
  CHECK((box.read_file("/tmp/large") == bytes));
  write_text(rig.folder("in/inner") / "file", "carried");
  output_of(rig.cli({"cp", rig.scratch / "in", rig.name + ":/tmp/there"}));
  output_of(rig.cli({"cp", rig.name + ":/tmp/there", rig.scratch / "back"}));
  CHECK(read_text(rig.scratch / "back/inner/file") == "carried");
}

void check_workspace(const Rig& rig, Sandbox& box) {
  CHECK(sh(box, "pwd; echo new >>file; echo made >other") == "/workspace\n");
  CHECK_THAT(box.diff().patch(), Has("+new") && Has("+made"));
  CHECK(read_text(rig.scratch / "work/file") == "old\n");
  CHECK_FAILS(box.stop(), "2 unapplied changes");
  box.apply();
  CHECK(read_text(rig.scratch / "work/file") == "old\nnew\n");
}

void check_terminal(const Rig& rig) {
  const Pty pty;
  Program cli{rig.cli({"shell", rig.name}), "", &pty.ends};
  cli.expect("$ ");
  pty.type("echo size $(stty size); exit 7\r");
  cli.expect("size 30 100");
  CHECK(cli.finish().status == 7);
}

void check_forward(Sandbox& box) {
  box.write_file("/tmp/page", "served");
  box.spawn({"/tmp/busybox", "httpd", "-f", "-p", "127.0.0.1:8000", "-h", "/tmp"});
  const auto forward = box.forward({.guest = 8000});
  const auto url = "http://127.0.0.1:" + std::to_string(forward.port().local) + "/page";
  CHECK(eventually([&] { return run({"curl", "-sf", "--noproxy", "*", url}).out == "served"; }));
}

}  // namespace

TEST_CASE("conformance: every shell case passes") {
  const std::string image = GENERATE(debian, distroless);
  INFO(image);
  const Rig rig;
  auto box = rig.start({.image = image, .workdir = "/home/agent"});
  play_shell_cases(box);
}

TEST_CASE("conformance: commands, files, a copy mount, a terminal and a forward") {
  const std::string image = GENERATE(debian, distroless);
  INFO(image);
  const Rig rig;
  write_text(rig.folder("work") / "file", "old\n");
  auto box = rig.start({.image = image,
                        .mounts = {{.host = rig.scratch / "work", .mode = MountMode::copy}},
                        .env = {{"ODD", "$(HOME) $$ é"}}});
  // Only BusyBox has a web server and setpriv, so an image with a shell of its own gets the host's.
  box.write_file("/tmp/busybox", read_text("/bin/busybox"), {.mode = 0755});
  check_commands(box);
  check_files(rig, box);
  check_workspace(rig, box);
  check_terminal(rig);
  check_forward(box);
  box.stop();
  CHECK(rig.leftovers().empty());
}

TEST_CASE("conformance: a name is one sandbox's at a time, and an old handle never reaches the next") {
  const Rig rig;
  const auto name = rig.name + "_Odd.name-";
  const Spec spec{.image = distroless, .name = name, .labels = {{"a b", "c/d"}, {"team", "x"}}};
  auto first = rig.start(spec);
  CHECK(sh(first, "pwd") == "/app\n");
  CHECK_FAILS(rig.start(spec), "name_in_use");
  const auto all = rig.manager.list();
  const auto listed = std::ranges::find(all, name, &SandboxSummary::name);
  REQUIRE(listed != all.end());
  CHECK(
      (listed->state == "running" && listed->labels.at("a b") == "c/d" && listed->labels.at("team") == "x"));
  CHECK_THAT(rig.manager.logs(name), Has("pwd"));

  rig.manager.stop(name);
  CHECK_FAILS(rig.manager.attach(name), "sandbox_not_found");
  auto second = rig.start(spec);
  CHECK(eventually([&] { return contains(failure_of([&] { first.shell("true"); }), "sandbox_dead"); }));
  first.close();
  CHECK(rig.manager.attach(name).shell("true").ok());
}

TEST_CASE("conformance: a pool hands out each sandbox once, under the name and settings of the claim") {
  const Rig rig;
  auto spec = rig.complete({.image = debian});
  const auto pool = rig.manager.pool(spec, {.size = 1});
  spec.env = {{"WHO", "me"}};
  std::string told;
  const Manager listening{
      {.state_dir = rig.state, .on_event = [&](EventLevel, std::string_view text) { told += text; }}};
  const auto box = listening.start(spec);
  CHECK_THAT(told, Has("claim: ") && !Has("create: "));
  CHECK(output_of(rig.cli({"shell", rig.name, "-c", "echo $WHO"})) == "me");
  pool.fill();
  CHECK_FAILS(pool.start(), "name_in_use");
  CHECK(pool.info().ready == 1);
}

TEST_CASE("conformance: work outlasts a detached sandbox's time limit") {
  const Rig rig;
  const auto work = rig.folder("work");
  output_of(
      rig.cli(Words{"start", "--mount", work.string() + ":copy", "--ttl", "4s"} + rig.spec_flags(debian)));
  const auto shell = [&](const std::string& line) { return run(rig.cli({"shell", rig.name, "-c", line})); };
  CHECK(shell("echo kept >file; sleep 60").status != 0);
  CHECK(shell("true").status == 125);
  output_of(rig.cli({"apply", rig.name}));
  CHECK(read_text(work / "file") == "kept\n");
}

}  // namespace sandboxctl::test
