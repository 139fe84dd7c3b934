#include "support/remains.h"

namespace sandboxctl::test {

TEST_CASE("the agent has no capabilities and no way to gain any") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer});
  const std::string line = "grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status | tr -s '0\\t\\n' '0  '";
  const std::string none = "CapInh: 0 CapPrm: 0 CapEff: 0 CapBnd: 0 CapAmb: 0 NoNewPrivs: 1 Seccomp: 2 ";
  CHECK(sh(box, line) == none);
  CHECK(box.exec({"sh", "-c", line}).out == none);
  CHECK(sh(box, "id -Gn | xargs -n1 | sort | xargs") == "agent nvm pipx\n");

  // Not even with a rule that would allow it.
  as_root(box, "echo 'ALL ALL=NOPASSWD:ALL' >/etc/sudoers.d/all");
  const auto sudo = box.shell("sudo -n id");
  CHECK(sudo.exit_code == 1);
  CHECK(sudo.out.empty());
  // Docker's default set, less NET_RAW and MKNOD.
  CHECK(as_root(box, "grep CapEff /proc/1/status") == "CapEff:\t00000000a00405fb\n");
}

TEST_CASE("the agent cannot change, signal or reach the server") {
  const Rig rig;
  auto box = rig.start();
  CHECK(as_root(box, "readlink /proc/1/exe; stat -c %U /proc/1") == "/opt/sandboxctl/server\nroot\n");
  for (const auto* line :
       {"kill -TERM 1", "kill -STOP 1", "echo >>/opt/sandboxctl/server", "echo >>/opt/sandboxctl/prepare.sh",
        "rm -f /opt/sandboxctl/server", "mv /opt/sandboxctl /opt/x", "chmod 777 /opt/sandboxctl/private",
        "ls /opt/sandboxctl/private/door", "stat /dev/sandboxctl-tunnel/server.sock", "cat /proc/1/environ",
        "cat /proc/1/mem", "ls /proc/1/fd/", "echo 1000 >/proc/1/oom_score_adj"}) {
    const auto result = box.shell(line);
    INFO(line);
    CHECK(result.exit_code != 0);
    CHECK_THAT(result.err, Has("Permission denied") || Has("not permitted"));
  }
  CHECK(box.exec({"ls", "/proc/self/fd"}).out == "0\n1\n2\n3\n");
  CHECK_FAILS(box.read_file("/proc/self/mem"), "permission_denied");
  CHECK_FAILS(box.read_file("/proc/self/environ"), "permission_denied");
}

TEST_CASE("the token is nowhere in the sandbox, nor with the engine") {
  const Rig rig;
  auto box = rig.start({.route = GENERATE(Route::socket, Route::tcp)});
  const auto token = box.info().token;
  REQUIRE(token.size() == 64);
  sh(box, "echo canary >/tmp/canary");

  // Everything readable is brought out and searched here, so that the search itself does not bring the token
  // in.
  const auto* const dump =
      "env; cat /proc/[0-9]*/{environ,cmdline,mountinfo}; "
      "find / -path /proc -prune -o -path /sys -prune -o -type f -size +0 -readable -exec cat {} +";
  const auto readable = box.shell(dump, {.max_output = GiB}).out;
  CHECK(readable.find("canary\n") != std::string::npos);
  CHECK(readable.find(token) == std::string::npos);
  CHECK(sh(box, "env").find("SANDBOXCTL_CONFIG") == std::string::npos);
  const auto settings =
      is_on_local_engine() ? read_text(local_store() / "containers" / box.info().container_id / "config.json")
                           : output_of({"docker", "inspect", rig.container});
  CHECK_THAT(settings + box.logs(), Has("SANDBOXCTL_CONFIG") && !Has(token));
  CHECK(fs::status(rig.state).permissions() == fs::perms::owner_all);
}

TEST_CASE("the agent cannot swap a session's files") {
  const Rig rig;
  auto box = rig.start();
  as_root(box, "echo secret >/root/secret");
  const auto attack = box.shell(
      "for f in /dev/sandboxctl /dev/sandboxctl/* /dev/sandboxctl/*/* /dev/sandboxctl/1/in; do echo try >&2; "
      "mv -T $f $f.old && echo moved $f; ln -sfT /root/secret $f && echo linked $f; chmod 777 $f && echo "
      "opened $f; done",
      {.input = "x"});
  CHECK(attack.out.empty());
  CHECK_THAT(attack.err, Has("/dev/sandboxctl/1/command") && Has("/dev/sandboxctl/1/state0"));

  // The saved state is the agent's to write, and only the agent's shell ever reads it.
  box.shell(
      "for f in /dev/sandboxctl/1/state?; do echo 'PATH=/bin; cat /root/secret >/tmp/stolen; id -un "
      ">/tmp/who' >$f; "
      "done; kill -9 $$");
  CHECK(sh(box, "cat /tmp/stolen /tmp/who") == "agent\n");
  CHECK(as_root(box, "cat /root/secret") == "secret\n");
}

TEST_CASE("a file call follows no link of the agent's further than the agent could") {
  const Rig rig;
  auto box = rig.start();
  as_root(box, "echo secret >/root/secret");
  sh(box, "ln -s /root/secret file; ln -s /root folder; mkdir tree; ln -s /root tree/inner");
  for (const auto* user : {"", "root"}) {
    for (const auto* path : {"file", "folder/secret"}) {
      CHECK_FAILS(box.read_file(path, {.user = user}), "permission_denied");
      CHECK_FAILS(box.write_file(path, "lost", {.user = user}), "permission_denied");
    }
    CHECK_FAILS(box.list("folder", {.user = user}), "permission_denied");
    CHECK_FAILS(box.stat("folder/secret", {.user = user}), "permission_denied");
    CHECK_FAILS(box.remove("folder/secret", {.user = user}), "permission_denied");
  }
  CHECK(box.read_file("file", {.user = "root", .trust_links = true}) == "secret\n");
  CHECK_FAILS(box.read_file("file", {.trust_links = true}), "permission_denied");
  box.remove("tree", {.user = "root", .recursive = true});
  CHECK(box.read_file("/root/secret", {.user = "root"}) == "secret\n");
  CHECK(box.stat("/bin/bash", {.user = "root"}).type == FileType::file);  // /bin is a link of root's

  // The same while the agent swaps a folder and a link as fast as it can.
  sh(box,
     "mkdir real; echo mine >real/secret; while :; do mv -T real swap; mv -T swap real; mv -T folder swap; "
     "mv -T swap folder; done &");
  for (int round = 0; round < 300; ++round) {
    std::string content;
    failure_of([&] { content = box.read_file("swap/secret", {.user = "root"}); });
    CHECK(content != "secret\n");
  }
}

TEST_CASE("a root command never runs a program that the agent planted on PATH") {
  Rig rig;
  const auto image = rig.derive_image(
      devcontainer, "chgrp 1001 /usr/local/share/nvm /usr/local/py-utils/bin; ln -s /tmp /opt/via-link",
      {"ENV "
       "PATH=/usr/local/share/nvm/current/bin:/usr/local/py-utils/bin:/opt/via-link:/tmp/later:.::/usr/bin:/"
       "bin"});
  auto box = rig.start({.image = image});
  sh(box,
     "for d in /usr/local/share/nvm/current/bin /usr/local/py-utils/bin /tmp /tmp/later ~ ~/.local/bin; do "
     "mkdir -p $d; "
     "printf '#!/bin/sh\\necho planted\\n' >$d/whoami; chmod +x $d/whoami; done");
  CHECK(sh(box, "whoami") == "planted\n");
  CHECK(box.exec({"whoami"}, {.user = "root"}).out == "root\n");
  CHECK(as_root(box, "whoami; echo $PATH") == "root\n/usr/bin:/bin\n");
  CHECK(box.exec({"whoami"}, {.user = "nobody"}).out == "nobody\n");
}

TEST_CASE("with a plain environment a command has the variables that docker exec gives", "[docker]") {
  Rig rig;
  const Words own_home{"ENV HOME=/srv PAGER=less"};
  const auto image = rig.derive_image(bare, "echo daemon:x:1:1::/usr/sbin:/bin/sh >>/etc/passwd",
                                      GENERATE(false, true) ? own_home : Words{});
  auto box = rig.start({.image = image, .root = true, .plain_env = true});
  const Words show{"sh", "-c", "cd /; env | grep -v -e ^SANDBOXCTL_CONFIG= -e ^OLDPWD= | sort"};
  for (const std::string user : {"root", "daemon"}) {
    CHECK(box.exec(show, {.user = user}).out ==
          run(Words{"docker", "exec", "--user", user, rig.container} + show).out);
  }
}

}  // namespace sandboxctl::test
