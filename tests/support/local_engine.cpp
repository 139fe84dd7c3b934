#include "support/local_engine.h"

#include "base/text.h"

namespace sandboxctl::test {
namespace {

// Pasta opens this device, which most machines, but not all, open to every user. The copy is in a mount
// namespace of its own.
Words with_open_tun_device(const Rig& rig) {
  const auto* script =
      R"(mount -t tmpfs none "$0"; mknod -m 666 "$0/tun" c 10 200; mount --bind "$0/tun" /dev/net/tun; exec "$@")";
  return {"unshare", "--mount", "sh", "-ec", script, rig.folder("devices")};
}

}  // namespace

LocalEngine::LocalEngine(const Rig& rig, uid_t uid, const Words& images)
    : home(rig.folder("home")), url("local://" + (home / "store").string()) {
  // The build folder may be closed to other users.
  for (const auto* name : {"sandboxctl", "sandboxctl-service", "sandboxctl_tests"})
    fs::copy(beside_tests(name), home);
  fs::copy(SOURCE_DIR "/tests/cases", home / "cases");
  output_of({"chown", std::to_string(uid) + ":" + std::to_string(uid), home});
  if (uid != 0) user_ = with_open_tun_device(rig) + as_guest_account(rig);
  user_ = user_ + Words{"env", "HOME=" + home.string(), "SANDBOXCTL_ENGINE=" + url,
                        "SANDBOXCTL_STATE_DIR=" + (home / "state").string(),
                        "SHELL_CASES=" + (home / "cases").string()};
  output_of(Words{"bash", "-o", "pipefail", "-c", R"(docker save $0 | "$@")", join(images, " ")} +
            cli({"image", "import", "-"}));
}

Words LocalEngine::cli(const Words& arguments) const {
  return user_ + Words{home / "sandboxctl"} + arguments;
}

Words LocalEngine::tests(const std::string& runtime) const {
  return user_ + Words{"SANDBOXCTL_RUNTIME=" + runtime, home / "sandboxctl_tests"};
}

std::string LocalEngine::leftovers() const {
  return output_of(
      {"env", "-C", home / "store", "find", "containers", "names", "volumes", "tmp", "-mindepth", "1"});
}

}  // namespace sandboxctl::test
