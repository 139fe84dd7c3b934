#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "base/socket.h"
#include "support/caller.h"

namespace sandboxctl::test {
namespace {

std::string owner_and_mode(const fs::path& path) { return output_of({"stat", "-c", "%u:%g %a", path}); }

}  // namespace

TEST_CASE("what the agent writes to an rw mount belongs to the folder's owner") {
  const uid_t owner = GENERATE(from_range(::geteuid() == 0 ? std::vector{0U, 1234U} : possible_callers()));
  const Rig rig;
  const auto folder = rig.folder("odd, \"name\": é");
  REQUIRE(::chown(folder.c_str(), owner, owner) == 0);
  fs::permissions(folder, fs::perms::owner_all);
  auto box = rig.start({.mounts = {{.host = folder, .mode = MountMode::rw}}});
  CHECK(sh(box, "pwd; stat -c %U .; echo hi >new") == "/workspace\nagent\n");
  CHECK(read_text(folder / "new") == "hi\n");
  CHECK_THAT(read_text("/proc/self/mountinfo"), !Has(rig.state));

  box.stop();
  const auto ids = std::to_string(owner) + ":" + std::to_string(owner);
  CHECK(owner_and_mode(folder / "new") == ids + " 644");
  CHECK(owner_and_mode(folder) == ids + " 700");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("an ordinary user's agent has that user's ids", "[root][docker]") {
  const Rig rig;
  const Caller user{rig, 1000};
  const auto finished =
      run(user.program({"env", "-u", "SANDBOXCTL_STATE_DIR", rig.scratch / "sandboxctl", "run"}) +
          rig.spec_flags(devcontainer) + Words{"--mount", ".:rw", "-c", "id -un; id -u; touch new"});
  CHECK(finished.out + finished.err == "agent\n1000\n");
  CHECK(owner_and_mode(user.work / "new") == "1000:1000 644");
  CHECK(fs::is_empty(user.home / ".local/state/sandboxctl"));
}

TEST_CASE("the agent cannot leave a setuid-root file on the host", "[root]") {
  const Rig rig;
  const auto folder = rig.folder("roots");
  auto box = rig.start({.image = devcontainer, .mounts = {{.host = folder, .mode = MountMode::rw}}});
  sh(box, "cp /bin/true a; chmod 755 a");
  CHECK_FALSE(box.shell("chmod u+s a").ok());
  CHECK_FALSE(box.exec({"chmod", "g+s", "a"}, {.user = "agent"}).ok());
  for (const std::string call :
       {"os.chmod('a', 0o4755)", "os.fchmod(os.open('a', 0), 0o4755)", "os.open('b', os.O_CREAT, 0o4755)",
        "os.mknod('c', 0o104755)", "os.open('.', os.O_TMPFILE | os.O_WRONLY, 0o4755)"}) {
    CHECK_THAT(box.exec({"python3", "-c", "import os; " + call}).err, Has("PermissionError"));
  }
  CHECK_FAILS(box.write_file("d", "x", {.mode = 04755}), "permission_denied");
  CHECK(output_of({"find", folder, "-perm", "/6000"}).empty());
}

TEST_CASE("an ro mount is read-only for root too, and a single file can be mounted") {
  const Rig rig;
  const auto folder = rig.folder("data");
  write_text(folder / "file", "original");
  fs::permissions(folder, fs::perms::owner_all);
  auto box = rig.start(
      {.mounts = {{folder / "file", "/etc/one.conf", MountMode::ro}, {folder, "/data", MountMode::ro}}});
  CHECK(sh(box, "pwd; cat file /etc/one.conf") == "/data\noriginaloriginal");
  for (const auto* user : {"agent", "root"}) {
    CHECK_THAT(box.exec({"touch", "/data/new"}, {.user = user}).err, Has("Read-only"));
    CHECK_FAILS(box.write_file("/etc/one.conf", "lost", {.user = user}), "permission_denied");
  }
  box.stop();
  CHECK(read_text(folder / "file") == "original");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a mount that holds the state folder or an engine's socket is refused") {
  const Rig rig;
  const auto attempt = [&](const fs::path& host, const std::string& guest = "/workspace") {
    return failure_of([&] { std::ignore = rig.start({.mounts = {{host, guest, MountMode::ro}}}); });
  };
  const auto links = rig.folder("links");
  fs::create_symlink(rig.scratch, links / "up");
  fs::create_symlink("/var/run/docker.sock", links / "engine");
  for (const auto& host : {rig.state, rig.scratch, links / "up", links / "..", fs::path{"/"}}) {
    CHECK_THAT(attempt(host), Has("mount_refused") && Has("state folder"));
  }
  for (const auto& host :
       std::vector<fs::path>{"/var/run/docker.sock", "/run", "/var/run", links / "engine"}) {
    CHECK_THAT(attempt(host), Has("mount_refused") && Has("engine's socket"));
  }
  CHECK_THAT(attempt(rig.folder("state/inner")), Has("state folder"));
  fs::remove(rig.state / "inner");

  const auto elsewhere = rig.folder("sockets");
  const auto socket = listen_unix(elsewhere / "s");
  const Manager other{{.engine = "unix://" + (elsewhere / "s").string(), .state_dir = rig.state}};
  CHECK_FAILS(other.start(rig.complete({.mounts = {{elsewhere, "/x", MountMode::ro}}})), "engine's socket");

  CHECK_THAT(attempt(links / "missing"), Has("No such file"));
  CHECK_FALSE(fs::exists(links / "missing"));
  for (const auto* guest : {"/", "/etc", "/home/agent/", "//opt", "/opt/sandboxctl/private", "/x/../home"}) {
    CHECK_THAT(attempt(links, guest), Has("needs its own"));
  }
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
