#include <sys/socket.h>

#include "base/rollback.h"
#include "base/socket.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

std::string as_agent_root(Sandbox& box, const Spec& spec, const std::string& line) {
  return box.shell((spec.sudo ? "sudo bash -c " : "bash -c ") + shell_quote(line)).out;
}

// --sudo makes a prepared image, which the rig removes with the image that it derived.
Spec empowered(Rig& rig, bool by_sudo) {
  if (!by_sudo) return {.image = devcontainer, .root = true};
  return {.image = rig.derive_image(devcontainer, "true"), .sudo = true};
}

}  // namespace

TEST_CASE("with --sudo or --root the agent is root, and cannot write the original of a ro or cow mount") {
  Rig rig;
  auto spec = empowered(rig, GENERATE(true, false));
  const std::string owner = GENERATE("0:0", "1234:1234");
  for (const auto* name : {"cow", "ro"}) write_text(rig.folder(name) / "file", "original");
  output_of({"chown", "-R", owner, rig.scratch / "cow", rig.scratch / "ro"});
  spec.mounts = {{rig.scratch / "cow"}, {rig.scratch / "ro", "/ro", MountMode::ro}};
  auto box = rig.start(spec);
  CHECK(sh(box, "id -un") == (spec.sudo ? "agent\n" : "root\n"));
  CHECK(as_agent_root(box, spec, "echo >/etc/mine && id -u") == "0\n");

  CHECK(as_agent_root(box, spec, R"(
    for place in /ro /opt/sandboxctl/private/layer0-lower; do
      cat $place/file
      mount -o remount,rw,bind $place && echo remounted
      unshare -rm sh -c "mount -o remount,rw,bind $place" && echo remounted in a namespace
      echo changed >$place/file && echo wrote
      chmod 4777 $place/file && echo changed the mode
      ln $place/file /workspace/link && echo linked
    done
    umount /workspace && echo unmounted
    mknod /tmp/disk b 8 0 && echo made a device
    echo changed >/workspace/file)") == "original");
  CHECK(read_text(rig.scratch / "cow/file") == "original");
  CHECK(read_text(rig.scratch / "ro/file") == "original");
  CHECK(box.diff().changes.size() == 1);
  box.apply();
  CHECK(output_of({"stat", "-c", "%u:%g %s", rig.scratch / "cow/file"}) == owner + " 8");
}

TEST_CASE("with --sudo or --root the agent cannot steer the host by replacing the socket") {
  Rig rig;
  const auto spec = empowered(rig, GENERATE(true, false));
  const std::string target = GENERATE("absolute", "relative");
  const auto decoy = listen_unix(rig.scratch / "decoy");
  auto box = rig.start(spec);
  const auto link = target == "absolute" ? (rig.scratch / "decoy").string() : "../../../decoy";
  REQUIRE(as_agent_root(box, spec,
                        "cd /opt/sandboxctl/private/door && ln -sf " + link +
                            " server.sock && echo swapped") == "swapped\n");
  const auto socket = box.info().endpoint.substr(7);
  REQUIRE(fs::equivalent(fs::canonical(socket).parent_path(), rig.scratch));

  CHECK(run(rig.cli({"shell", rig.name, "-c", "true"})).status == 125);
  CHECK(run(rig.cli({"stop", rig.name})).status == 0);
  CHECK(!UniqueFd{::accept4(decoy.get(), nullptr, nullptr, SOCK_CLOEXEC)});
  CHECK(fs::is_socket(rig.scratch / "decoy"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("--sudo installs sudo, and its rule does not pass to a snapshot's sandboxes") {
  Rig rig;
  auto box = rig.start({.image = rig.derive_image(apt, "! type sudo"), .sudo = true});
  const auto sudo = box.shell("sudo id -un");
  CHECK(sudo.out + sudo.err == "root\n");
  const auto snapshot = rig.adopt_image();
  box.snapshot(snapshot);
  box.stop();
  auto next = rig.start({.image = snapshot});
  CHECK(next.shell("sudo -n true").exit_code == 1);
  CHECK(as_root(next, "ls /etc/sudoers.d") == "README\n");
  CHECK(next.info().privileges.empty());
}

TEST_CASE("sandboxes on a named network reach each other", "[docker]") {
  const Rig rig;
  output_of({"docker", "network", "create", "--internal", rig.name});
  const Rollback remove{[&] { run({"docker", "network", "rm", rig.name}); }};
  auto server = rig.start({.image = devcontainer, .network = rig.name});
  auto client = rig.start({.image = devcontainer, .name = rig.name + "-client", .network = rig.name});
  sh(server, "echo served >page; python3 -m http.server 8000 &>/dev/null &");
  CHECK(eventually([&] {
    return client.shell("curl -s --noproxy '*' " + rig.container + ":8000/page").out == "served\n";
  }));
}

TEST_CASE("privileges and the runtime are off by default, and ls and inspect show them", "[docker]") {
  const Rig rig;
  const auto row = [&] {
    return output_of(Words{"bash", "-c", R"("$@" | grep $0 | tr -s ' ')", rig.name} + rig.cli({"ls"}));
  };
  auto plain = rig.start();
  CHECK_THAT(row(), Has(" none - - "));
  plain.stop();

  auto box = rig.start({.root = true, .cap_add = {"cap_net_raw"}, .runtime = "runc"});
  CHECK(sh(box, "grep CapEff /proc/self/status") == "CapEff:\t00000000a00425fb\n");
  CHECK(output_of({"docker", "inspect", "--format", "{{.HostConfig.Runtime}}", rig.container}) == "runc");
  CHECK_THAT(row(), Has(" none root,NET_RAW runc "));
  CHECK_THAT(output_of(rig.cli({"inspect", rig.name, "--json"})),
             Has(R"("privileges":["root","NET_RAW"])") && Has(R"("runtime":"runc")"));
  box.stop();

  CHECK_FAILS(rig.start({.cap_add = {"FLY"}}), "'FLY' is not a capability");
  CHECK_FAILS(rig.start({.runtime = "absent"}), "absent");
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
