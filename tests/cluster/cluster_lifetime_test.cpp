#include <netinet/in.h>

#include <csignal>

#include "base/deadline.h"
#include "support/cluster.h"

namespace sandboxctl::test {
namespace {

void cut_connections_to_api() {
  for (const auto& entry : fs::directory_iterator{"/proc/self/fd"}) {
    const int fd = std::stoi(entry.path().filename());
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    if (::getpeername(fd, reinterpret_cast<sockaddr*>(&peer), &size) == 0 && peer.sin_family == AF_INET &&
        ntohs(peer.sin_port) == 6443)
      ::shutdown(fd, SHUT_RDWR);
  }
}

}  // namespace

// One test, since both wait out a lease. That of the cut tunnel would end first.
TEST_CASE("a cut tunnel reconnects and runs nothing twice, while a dead owner's pod ends by itself") {
  const Rig rig;
  auto box = rig.start();
  sh(box, "KEPT=yes");
  const auto cut = [](Stream, std::string_view) { cut_connections_to_api(); };
  CHECK_FAILS(box.shell("echo ran >>log; echo started; sleep 300", {.on_output = cut}), "does not answer");
  CHECK(sh(box, counting("cat log; echo $KEPT; count sleep")) == "ran\nyes\n0\n");

  const Rig dead;
  Program owner{dead.cli(Words{"run", "-c", "echo ready; sleep 300"} + dead.spec_flags())};
  owner.expect("ready");
  owner.signal(SIGKILL);
  owner.finish();
  kubectl({"wait", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=85s",
           dead.manager.inspect(dead.name).container_id});
  CHECK(sh(box, "cat log") == "ran\n");

  // The gc of another machine will do.
  CHECK_THAT(output_of(rig.cli({"gc", "--dry-run"})), Has(dead.container) && !Has(rig.container));
  CHECK_FALSE(dead.leftovers().starts_with('\n'));
  rig.manager.gc();
  CHECK(eventually([&] { return objects_of(dead).empty(); }));
  dead.manager.gc();
  CHECK(dead.leftovers().empty());
  CHECK(box.shell("true").ok());
}

}  // namespace sandboxctl::test
