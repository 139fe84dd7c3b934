// Many sandboxes at once, from one process. There are as many as there are rounds.

#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "harness.h"

namespace bench {

using namespace sandboxctl;

void measure_load(Harness& harness) {
  constexpr int threads = 8, few = 20;
  const int many = std::max(harness.rounds, few);
  // The usual limit, which a user should not have to raise.
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = std::min<rlim_t>(descriptors.rlim_max, std::max(1024, many * 5));
  ::setrlimit(RLIMIT_NOFILE, &descriptors);

  const Manager manager;
  const Labels ours{{"bench", harness.scratch.filename()}};
  const auto listed = [&] {
    return std::ranges::count_if(manager.list(),
                                 [&](auto& one) { return std::ranges::includes(one.labels, ours); });
  };
  auto probe = manager.start(harness.complete());
  std::vector<std::optional<Sandbox>> boxes(many);
  const auto start = [&](int from, int to) {
    in_parallel(to - from, threads, [&](int offset, int) {
      const auto id = std::to_string(from + offset);
      auto& box = boxes[from + offset].emplace(
          manager.start(harness.complete({.env = {{"ID", id}}, .labels = ours})));
      require(box.shell("echo $ID >id").ok(), "a command failed");
    });
  };
  const auto stop = [&](int from, int to) {
    in_parallel(to - from, threads, [&](int offset, int) { boxes[from + offset].reset(); });
  };
  const auto time_probe = [&](const std::string& key) {
    run({"sync"});
    for (int round = 0; round < 40; ++round) harness.time_calls(key, probe, "true");
    for (int round = 0; round < 10; ++round) harness.time("ls " + key, [] { run({CLI_PATH, "ls"}); });
  };

  // The few are timed before and after the many, so that drift favours neither.
  start(0, few);
  time_probe("few");
  start(few, many);
  time_probe("many");
  require(listed() == many, "not all are listed");
  std::atomic<int> wrong = 0;
  in_parallel(many, threads, [&](int id, int) {
    auto& box = boxes[id];
    if (!box || box->shell("echo $ID $(<id)").out != std::to_string(id) + " " + std::to_string(id) + "\n")
      ++wrong;
  });
  stop(few, many);
  time_probe("few");
  stop(0, few);
  probe.stop();

  auto& report = harness.report;
  report.heading(std::to_string(many) + " idle sandboxes", std::to_string(few));
  report.row("`true` in another, library", harness["many"], harness["few"], 1.5);
  report.row("`sandboxctl ls`", harness["ls many"], harness["ls few"]);
  report.count_row("Those that did not answer with their own data", wrong, 0);
  const std::filesystem::directory_iterator files{harness.scratch / "state"};
  report.count_row("Containers and files left", listed() + std::ranges::distance(files), 0);
}

}  // namespace bench
