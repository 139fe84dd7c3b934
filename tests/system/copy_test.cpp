#include "support/killer.h"

namespace sandboxctl::test {

TEST_CASE("cp follows the rules of docker cp, both ways", "[docker]") {
  const Rig rig;
  const Caller user{rig};
  const std::string fixture =
      "mkdir -p from/dir/sub to/dir; echo 1 >from/file; echo 2 >from/dir/sub/f; chmod +x from/file; "
      "ln -s sub/f from/dir/link; echo old >to/file";
  const std::string reset = "rm -rf /tmp/t; mkdir /tmp/t; cd /tmp/t; " + fixture;
  const std::string survey = "find to -printf '%p %y %m %s %l\\n' | sed -E 's/ d ([0-9]+) .*/ d \\1/' | sort";
  user.start("copy");

  for (const auto* source : {"file", "dir", "dir/", "dir/.", "missing"}) {
    for (const auto* target : {"new", "new/", "file", "dir", "dir/", "no/parent"}) {
      CAPTURE(source, target);
      const auto from = std::string{"from/"} + source;
      const auto to = std::string{"to/"} + target;
      const auto outcome = [&](const Words& cp, const std::string& name, bool inwards) {
        user.on_host("rm -rf from to; " + fixture);
        user.as_agent(reset);
        const auto inside = name + ":/tmp/t/";
        const auto status = run(cp + (inwards ? Words{from, inside + to} : Words{inside + from, to})).status;
        return (status == 0 ? "" : "refused\n") + (inwards ? user.as_agent(survey) : user.on_host(survey));
      };
      const auto dockers = outcome(user.program({"docker", "cp"}), rig.container, false);
      CHECK(outcome(user.cli({"cp"}), rig.name, false) == dockers);
      CHECK(outcome(user.cli({"cp"}), rig.name, true) == dockers);
    }
  }
}

TEST_CASE("what goes in is the agent's, and a large file arrives whole over each route") {
  const auto route = GENERATE(Route::socket, Route::tunnel);
  const Rig rig;
  const auto content = random_bytes(20 * MiB, 1);
  write_text(rig.folder("in/sub") / "large", content);
  auto box = rig.start({.route = route});
  std::pair<std::uint64_t, std::uint64_t> progress;
  const CopyOptions options{.on_progress = [&](auto done, auto total) { progress = {done, total}; }};

  box.copy_in(rig.scratch / "in", "/var/log", options);
  CHECK(progress == std::pair{20 * MiB, 20 * MiB});
  CHECK(sh(box, "find /var/log/in -printf '%u '") == "agent agent agent ");
  progress = {};
  box.copy_out("/var/log/in", rig.scratch / "out", options);
  CHECK(progress == std::pair{20 * MiB, 20 * MiB});
  CHECK((read_text(rig.scratch / "out/sub/large") == content));
}

TEST_CASE("links that lead out, pipes, setuid bits and bombs do not come out") {
  const Rig rig;
  auto box = rig.start();
  const auto out = rig.folder("out");
  sh(box, R"(mkdir -p /tmp/d/sub; cd /tmp/d; echo fine >file; ln -s ../file sub/inside; mkfifo pipe
             ln -s /etc/passwd absolute; ln -s ../.. sub/up; ln -s .. sub/top; ln -s sub/top/.. sly; chmod 6755 file
             truncate -s 1T /tmp/bomb; mkdir -p /tmp/deep$(printf '/d%.0s' {1..300}))");
  CHECK_THAT(failure_of([&] { box.copy_out("/tmp/d/.", out); }),
             Has("4 refused") && Has("absolute") && Has("pipe") && Has("sly") && Has("sub/up"));
  CHECK(differences(host_tree(out), {}) == Words{"file", "sub/inside", "sub/top"});
  CHECK(output_of({"stat", "-c", "%a", out / "file"}) == "755");
  CHECK_FAILS(box.copy_out("/tmp/bomb", out), "limit_exceeded");
  CHECK_FALSE(fs::exists(out / "bomb"));
  CHECK_FAILS(box.copy_out("/tmp/deep", out), "256 folders deep");
}

TEST_CASE("the agent cannot steer a copy with a link") {
  const Rig rig;
  auto box = rig.start();
  write_text(rig.scratch / "passwd", "evil");
  as_root(box, "echo secret >/root/secret");
  sh(box, "ln -s /etc /tmp/in; ln -s /root /tmp/out");
  CHECK_FAILS(box.copy_in(rig.scratch / "passwd", "/tmp/in/"), "permission_denied");
  CHECK_FAILS(box.copy_out("/tmp/out/secret", rig.scratch), "permission_denied");
  CHECK_THAT(box.read_file("/etc/passwd"), Has("root:"));
}

TEST_CASE("a cp that is killed leaves the old file or the whole new one") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("head -c 3M /dev/urandom >new; echo old >target");
  user.start("copy");
  const auto new_content = read_text(user.work / "new");
  const auto is_whole = [&](const std::string& content) {
    return content == "old\n" || content == new_content;
  };

  user.as_agent("echo old >/tmp/target");
  kill_at_each(user, "sendto", {"cp", "new", rig.name + ":/tmp/target"},
               [&] { CHECK(is_whole(user.as_agent("cat /tmp/target"))); });
  kill_at_each(user, "write", {"cp", rig.name + ":/tmp/target", "target"},
               [&] { CHECK(is_whole(read_text(user.work / "target"))); });
  CHECK((read_text(user.work / "target") == new_content));
  CHECK(user.on_host("ls -A") == "new\ntarget\n");
}

}  // namespace sandboxctl::test
