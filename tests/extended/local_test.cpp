#include "support/local_engine.h"

namespace sandboxctl::test {
namespace {

void check_files_pass(uid_t uid, const std::string& runtime, const Words& files) {
  CAPTURE(uid, runtime);
  const Rig rig;
  const LocalEngine engine{rig, uid, {bare, busybox, debian, devcontainer, distroless, tiny}};
  for (const auto& file : files)
    check_tests_pass(engine.url, "[#" + file + "_test]~[docker]" + (uid == 0 ? "" : "~[root]"),
                     engine.tests(runtime));
  output_of(engine.cli({"gc"}));
  CHECK(engine.leftovers().empty());
}

}  // namespace

// The conformance suite has every shell case.
TEST_CASE("the rootless local engine passes the tests of conformance, isolation, mounts and saved work") {
  check_files_pass(guest_account, "crun",
                   {"conformance", "isolation", "mount", "workspace", "lost_work", "saved_work", "snapshot",
                    "checkpoint", "public_network"});
}

TEST_CASE("the local engine passes the tests of conformance and isolation with runc, as root and rootless",
          "[lab]") {
  check_files_pass(GENERATE(0U, guest_account), "runc", {"conformance", "isolation"});
}

}  // namespace sandboxctl::test
