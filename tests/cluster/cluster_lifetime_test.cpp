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

// A folder of the node `one`, which the first claim of the default class gets.
std::string static_volume(const std::string& name) {
  return R"({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": ")" + name +
         R"("}, "spec": {
    "storageClassName": "static", "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"],
    "hostPath": {"type": "DirectoryOrCreate", "path": "/var/lib/kubelet/)" +
         name + R"("},
    "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [
      {"key": "kubernetes.io/hostname", "operator": "In", "values": ["one"]}]}]}}}})";
}

}  // namespace

TEST_CASE("where the cluster has storage, work outlasts its pod") {
  const Rig rig;
  const Namespace place{rig};
  place.apply(static_volume(rig.name));
  const auto work = rig.folder("work");
  write_text(work / "gone", "");
  auto spec = rig.complete({.mounts = {{work}}});
  spec.network = "open";
  auto box = place.manager.start(spec);
  sh(box, "rm gone; echo work >new");
  kubectl({"-n", place.name, "delete", box.info().container_id});
  box.close();

  CHECK(place.manager.gc().empty());
  const auto saved = place.manager.inspect(rig.name);
  CHECK((saved.state == "saved" && saved.saved_work == "2 unapplied changes"));
  place.manager.apply(rig.name);
  CHECK(output_of({"env", "-C", work, "grep", "-r", ""}) == "new:work");
  CHECK(place.manager.list().empty());
  CHECK(eventually([&] { return kubectl({"-n", place.name, "get", "pods,pvc", "-o", "name"}).empty(); }));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("where the cluster has no storage, an owner leaves a pod that has work running") {
  const Rig rig;
  const auto work = rig.folder("work");
  const auto finished = run(rig.cli({"run", "--name", rig.name, "--image", bare, "--pull", "never", "--mount",
                                     work, "-c", "echo work >new"}));
  CHECK_THAT(finished.err, Has("is left running") && Has("sandboxctl apply " + rig.name));
  CHECK(rig.manager.inspect(rig.name).state == "running");
  rig.manager.apply(rig.name);
  CHECK(read_text(work / "new") == "work\n");
  rig.manager.stop(rig.name);
  CHECK(rig.leftovers().empty());
}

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
