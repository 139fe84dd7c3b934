#include "base/text.h"
#include "support/raw_http.h"
#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("in 256 MiB, floods, bombs and hogs end with a true result", "[plain]") {
  const Rig rig;
  auto box = rig.start({.memory = 256 * MiB});
  sh(box, "kept=yes");
  const auto check_next_command = [&] { CHECK(sh(box, "/bin/echo $kept") == "yes\n"); };

  std::uint64_t streamed = 0;
  CHECK(
      box.shell("head -c 1G /dev/zero", {.on_output = [&](Stream, auto bytes) { streamed += bytes.size(); }})
          .ok());
  CHECK(streamed == GiB);
  const auto collected =
      curl(box.info(), "/v1/shell", R"({"command": "head -c 1G /dev/zero; yes | head -c 99M >&2"})");
  CHECK(collected.body.size() > 96 * MiB);
  CHECK_THAT(collected.body.substr(0, 300), Has(R"("exit_code":0)") && Has(R"("truncated":true)"));
  check_next_command();

  const auto endless = box.shell("yes", {.timeout = 2s});
  CHECK(endless.outcome == Outcome::timed_out);
  CHECK(endless.truncated);
  check_next_command();

  const auto bomb = box.shell("bomb() { bomb | bomb; }; bomb", {.timeout = 60s});
  CHECK(bomb.outcome == Outcome::signaled);
  CHECK(bomb.out_of_memory);
  CHECK(sh(box, "set -- /proc/[0-9]*; echo $#") == "2\n");

  // This one lets its command end first, so no timeout could reach it.
  CHECK(box.shell("mkfifo fuse; bomb() { bomb | bomb & }; (read <fuse; bomb) &").ok());
  box.exec({"sh", "-c", "echo >fuse"});
  CHECK(eventually([&] { return box.logs().find("fork bomb") != box.logs().rfind("fork bomb"); }));
  check_next_command();

  const auto hog = box.shell("tail /dev/zero");
  CHECK(hog.exit_code == 137);
  CHECK(hog.out_of_memory);
  const auto greedy_shell = box.shell("x=x; while :; do x=$x$x; done");
  CHECK(greedy_shell.out_of_memory);
  CHECK(greedy_shell.shell_restarted);
  check_next_command();
  CHECK_FALSE(box.shell("false").out_of_memory);

  CHECK(server_memory(box, "VmHWM") < 64 * MiB);
  CHECK(sh(box, "cat /proc/1/oom_score_adj /proc/self/oom_score_adj") == "0\n1000\n");
}

TEST_CASE("a fork bomb that hits the process limit is killed") {
  const Rig rig;
  auto box = rig.start({.pids = 512});
  const auto job = sh(box, "sleep 300 & printf $!");
  const auto bomb = box.shell("bomb() { bomb | bomb; }; bomb", {.timeout = 60s});
  CHECK(bomb.outcome == Outcome::signaled);
  CHECK_FALSE(bomb.out_of_memory);
  CHECK(sh(box, "grep State /proc/" + job + "/status") != "State:\tT (stopped)\n");
}

TEST_CASE("a full disk is a clear error, and the session lives on") {
  const Rig rig;
  const auto disk = rig.folder("disk");
  output_of({"mount", "-t", "tmpfs", "-o", "size=1m,uid=1000,gid=1000", "tmpfs", disk});
  auto box = rig.start({.mounts = {{disk, "/tmp", MountMode::rw}}});
  output_of({"umount", "--lazy", disk});

  sh(box, "kept=yes");
  CHECK_FAILS(box.write_file("big", std::string(8 * MiB, 'x')),
              "no_space: cannot write '/tmp/big': No space left");
  CHECK(box.list("/tmp").empty());
  CHECK_THAT(box.shell("cat /dev/zero >fill").err, Has("No space left on device"));
  box.shell("exit");
  CHECK(sh(box, "echo $kept") == "yes\n");

  // The folder that holds the session's own files.
  box.exec({"sh", "-c", "cat /dev/zero >/dev/fill"}, {.user = "root"});
  CHECK_FAILS(box.shell(std::string(MiB, ' ')), "no_space");
  box.remove("/dev/fill", {.user = "root"});
  CHECK(sh(box, "echo $kept") == "yes\n");
}

TEST_CASE("state that is too large to save costs only itself") {
  const Rig rig;
  auto box = rig.start();
  sh(box, "kept=yes");
  sh(box, "printf -v big '%09000000d' 1");
  CHECK(sh(box, "echo ${#big}") == "9000000\n");
  box.shell("exit");
  CHECK(sh(box, "echo $kept ${#big}") == "yes 0\n");
}

TEST_CASE("the limits reach the engine", "[docker]") {
  const Rig rig;
  const auto limits = [&] {
    return output_of(
        {"docker", "inspect", rig.container, "--format",
         "{{with .HostConfig}}{{.NanoCpus}} {{.Memory}} {{.MemorySwap}} {{.PidsLimit}} {{.ShmSize}}{{end}}"});
  };
  auto box = rig.start({.cpus = 0.5, .memory = 128 * MiB, .pids = 100, .shm_size = MiB});
  CHECK(limits() == "500000000 134217728 134217728 100 1048576");
  box.stop();
  box = rig.start();
  const auto cap = std::to_string(std::stoull(output_of({"docker", "info", "--format", "{{.MemTotal}}"})) /
                                  4 * 3 / MiB * MiB);
  CHECK(limits() == join({"0", cap, cap, "4096", "1073741824"}, " "));
  CHECK(box.info().warnings.empty());
}

}  // namespace sandboxctl::test
