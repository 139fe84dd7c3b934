// This compares E2B's SDK on `sandboxctl serve` and the local engine with plain Docker.

#include <sstream>

#include "harness.h"

namespace bench {
namespace {

// The client's last argument is the server's process.
constexpr auto with_server =
    R"(set -e; coproc { exec "$0" serve --image "$1" --pull never --key default=1000 --quiet; }
server=$COPROC_PID; trap 'kill $server; wait; "$0" ls | awk "NR > 1 { print \$1 }" | xargs -r "$0" stop' EXIT
for _ in 1 2 3 4 5; do read -r line <&"${COPROC[0]}"; eval "$line"; done
no_proxy='*' "${@:2}" $server)";

std::string ask_client(const Harness& harness, const Words& arguments) {
  Words argv{"bash", "-c", with_server, CLI_PATH, harness.image};
  argv.emplace_back(TOOLS_DIR "/e2b/bin/python");
  argv.emplace_back(SOURCE_DIR "/bench/e2b_client.py");
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return run(argv).output;
}

}  // namespace

void measure_serve(Harness& harness) {
  std::ignore = harness.use_local_engine();
  const auto container =
      run({"docker", "run", "-d", "--rm", "--init", "--pull", "never", harness.image, "sleep", "3600"})
          .output;
  const auto through_sdk = [&] {
    std::istringstream lines{ask_client(harness, {"time"})};
    double milliseconds = 0;
    for (std::string key; lines >> milliseconds >> key;) harness.add_sample(key, milliseconds);
  };
  harness.interleave({{through_sdk}, {[&] { harness.time_plain_start("plain", "bridge"); }}, {[&] {
                        harness.time("docker exec", [&] { run({"docker", "exec", container, "true"}); });
                      }}});
  run({"docker", "rm", "-f", container});

  auto& report = harness.report;
  report.heading("E2B's SDK", "Plain Docker");
  report.row("From `create` to the first result", harness["create"], harness["plain"], 1.0 / 6);
  report.row("`true`, against `docker exec`", harness["command"], harness["docker exec"], 0.1);
  report.memory_row("The server's peak resident memory, with 500 sandboxes and a stream to each",
                    std::stoull(ask_client(harness, {"load", "500"})) * sandboxctl::KiB,
                    200 * sandboxctl::MiB);
}

}  // namespace bench
