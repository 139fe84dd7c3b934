#include <csignal>

#include "base/deadline.h"
#include "support/remains.h"

namespace sandboxctl::test {
namespace {

// The engine cannot see a state folder that is a mount in a namespace of the caller's own.
Words with_hidden_state(const Rig& rig) {
  return {"unshare", "--mount", "sh", "-ec", R"(mount -t tmpfs none "$0"; exec "$@")", rig.folder("state")};
}

}  // namespace

TEST_CASE("a killed owner's container and volumes go within 5 s, though a child of its lives on", "[plain]") {
  const std::string route = GENERATE("socket", "tunnel", "auto");
  // The local engine sees whatever its caller does.
  const bool is_hidden = route == "auto" && !is_on_local_engine();
  const Rig rig;
  Program owner{(is_hidden ? with_hidden_state(rig) : Words{}) +
                Words{"env", "SANDBOXCTL_STATE_DIR=" + rig.state.string(), owner_program, rig.name, bare,
                      route, rig.folder("work")}};
  owner.expect("ready");
  const auto volumes = volumes_of(rig.container);
  CHECK(volumes.size() == (is_on_local_engine() ? 0 : 2));
  owner.signal(SIGKILL);
  const Deadline promised{5s};
  const auto child = std::stoi(owner.finish().out);
  CHECK(poll_until(promised, [&] { return !has_container(rig.container); }));
  for (const auto& volume : volumes) {
    // With a hidden state folder the mount is a copy, whose volume must stay since it may hold work.
    if (volume.starts_with("sandboxctl-")) {
      CHECK(is_hidden);
      CHECK(eventually([&] { return run({"docker", "volume", "rm", volume}).status == 0; }));
    }
    CHECK(poll_until(promised, [&] { return !has_volume(volume); }));
  }
  CHECK(::kill(child, SIGKILL) == 0);

  // The files go at the next start.
  CHECK(fs::is_empty(rig.state) == is_hidden);
  rig.start().stop();
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a sandbox from a pool is leased where the engine cannot see the state folder", "[plain][docker]") {
  const Rig rig;
  const auto* script =
      R"("$0" pool fill -n 1 --max-wait 5s "$@" && exec "$0" run -v -c 'echo up; sleep 600' "$@")";
  Program owner{with_hidden_state(rig) +
                Words{"env", "SANDBOXCTL_STATE_DIR=" + rig.state.string(), "sh", "-c", script,
                      beside_tests("sandboxctl"), "--label", "test=" + rig.name} +
                rig.spec_flags()};
  owner.expect("up\n");
  owner.signal(SIGKILL);
  CHECK(poll_until(Deadline{5s}, [&] { return !has_container(rig.container); }));
  CHECK_THAT(owner.finish().err, Has("claim: ") && Has("lease: "));
  // Its replacement goes when it has waited long enough.
  CHECK(eventually([&] { return containers_with("test=" + rig.name).empty(); }));
}

}  // namespace sandboxctl::test
