#include <csignal>
#include <thread>

#include "base/deadline.h"
#include "support/relay.h"
#include "support/remains.h"
#include "support/servers.h"

namespace sandboxctl::test {

TEST_CASE("an owner that is stopped, or cut off for under a minute, keeps its sandbox") {
  const Rig rig;
  Relay relay{rig.scratch / "relay"};
  const TlsFront remote{rig, rig.scratch / "relay"};
  const std::map<std::string, Words> engines{
      {"-stopped", {"env"}},
      {"-local", {"env", "DOCKER_HOST=unix://" + (rig.scratch / "relay").string()}},
      {"-remote", remote.env()}};
  std::map<std::string, Program> owners;
  for (const auto& [name, env] : engines) {
    const auto words = env + Words{"SANDBOXCTL_STATE_DIR=" + rig.state.string(),
                                   owner_program,
                                   rig.name + name,
                                   bare,
                                   "tunnel",
                                   rig.folder("work")};
    owners.try_emplace(name, words).first->second.expect("ready");
  }
  owners.at("-stopped").signal(SIGSTOP);
  relay.set_down(true);
  std::this_thread::sleep_for(55s);
  relay.set_down(false);
  // Past the end of the server's patience, had the lease not been taken again.
  std::this_thread::sleep_for(15s);

  CHECK(rig.manager.gc().empty());
  Words children;
  for (auto& [name, owner] : owners) {
    CHECK(Manager{{.state_dir = rig.scratch / "other"}}.attach(rig.name + name).shell("true").ok());
    owner.signal(SIGKILL);
    children.push_back(owner.finish().out);
  }
  CHECK(poll_until(Deadline{2min}, [&] { return !has_container(rig.container + "-remote"); }));
  for (const auto& child : children) CHECK(::kill(std::stoi(child), SIGKILL) == 0);
  // A folder that may hold work is left to the engine address that made it.
  CHECK(rig.manager.gc().size() == 1);
  for (const auto* name : {"-local", "-remote"})
    CHECK_THAT(output_of(engines.at(name) + rig.cli({"gc"})), Has(rig.state));
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
