#include "support/local_engine.h"

namespace sandboxctl::test {

TEST_CASE(
    "the local engine passes the conformance, shell and isolation tests, as root and rootless, with crun and "
    "runc") {
  const uid_t uid = GENERATE(0U, guest_account);
  const Rig rig;
  const LocalEngine engine{rig, uid, {bare, debian, devcontainer, distroless}};
  const std::string ours = uid == 0 ? "~[docker]" : "~[docker]~[root]";
  for (const std::string runtime : {"crun", "runc"}) {
    CAPTURE(uid, runtime);
    for (const std::string file : {"conformance_test", "isolation_test"})
      check_tests_pass(engine.url, "[#" + file + "]" + ours, engine.tests(runtime));
  }
  if (uid != 0) {
    for (const std::string file :
         {"mount_test", "workspace_test", "lost_work_test", "snapshot_test", "public_network_test"})
      check_tests_pass(engine.url, "[#" + file + "]" + ours, engine.tests("crun"));
  }
  output_of(engine.cli({"gc"}));
  CHECK(engine.leftovers().empty());
}

}  // namespace sandboxctl::test
