#include "support/arm64_engine.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

// scripts/test.sh --all unpacks it.
constexpr auto emulator = BINARY_DIR "/tools/qemu-user-static/usr/bin/qemu-aarch64-static";

}  // namespace

TEST_CASE("an arm64 image gets the arm64 server") {
  const Rig rig;
  const FaultyEngine engine{rig.scratch / "engine", emulate_arm64(fs::canonical(emulator))};
  auto box = Manager{{.engine = engine.url(), .state_dir = rig.state}}.start(rig.complete({}));
  // The ELF header's machine, and then what runs it.
  CHECK(as_root(box, "od -An -j18 -N2 -d /opt/sandboxctl/server | tr -d ' '; readlink /proc/1/exe") ==
        "183\n/emulator\n");
}

// QEMU 7.2 refuses PR_SET_CHILD_SUBREAPER, and its own memory would count as the server's.
TEST_CASE("the arm64 server passes the server's tests", "[lab]") {
  const std::string file = GENERATE("command_test", "copy_test", "file_test", "http_api_test", "process_test",
                                    "shell_case_test", "terminal_test");
  const Rig rig;
  const FaultyEngine engine{rig.scratch / "engine", emulate_arm64(fs::canonical(emulator))};
  check_tests_pass(engine.url(), "[#" + file + "]~[plain]~[subreaper]");
}

}  // namespace sandboxctl::test
