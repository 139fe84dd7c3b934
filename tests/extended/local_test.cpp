#include "support/local_engine.h"

namespace sandboxctl::test {

// The conformance suite has every shell case. The system tests cover the rest for root.
TEST_CASE(
    "the local engine passes the conformance and isolation tests, as root and rootless, with crun and runc") {
  const uid_t uid = GENERATE(0U, guest_account);
  const Rig rig;
  const LocalEngine engine{rig, uid, {bare, busybox, debian, devcontainer, distroless, tiny}};
  const auto check_files = [&](const std::string& runtime, const Words& files) {
    CAPTURE(uid, runtime);
    for (const auto& file : files)
      check_tests_pass(engine.url, "[#" + file + "_test]~[docker]" + (uid == 0 ? "" : "~[root]"),
                       engine.tests(runtime));
  };
  for (const auto* runtime : {"crun", "runc"}) check_files(runtime, {"conformance", "isolation"});
  if (uid != 0)
    check_files("crun", {"mount", "workspace", "lost_work", "saved_work", "snapshot", "public_network"});
  output_of(engine.cli({"gc"}));
  CHECK(engine.leftovers().empty());
}

}  // namespace sandboxctl::test
