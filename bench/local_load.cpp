// Many sandboxes on the local engine, at once and one after another. There are as many as there are rounds.

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

#include "harness.h"

namespace bench {
namespace {

namespace fs = std::filesystem;
using namespace sandboxctl;

std::string text_of(const fs::path& file) {
  std::ostringstream content;
  content << std::ifstream{file}.rdbuf();
  return content.str();
}

// A sandbox mounts files of the store, which is in the scratch folder.
std::vector<fs::path> processes_in_sandboxes(const Harness& harness) {
  std::vector<fs::path> found;
  for (const auto& process : fs::directory_iterator{"/proc"}) {
    if (text_of(process.path() / "mountinfo").find(harness.scratch.filename()) != std::string::npos)
      found.push_back(process);
  }
  return found;
}

std::int64_t count_cgroups() {
  return std::stoll(run({"sh", "-c", "find /sys/fs/cgroup -maxdepth 3 -name 'sandboxctl-*' | wc -l"}).output);
}

std::int64_t count_files(const Harness& harness) {
  return std::ranges::distance(fs::recursive_directory_iterator{harness.scratch});
}

void measure_crowd(Harness& harness, const Manager& manager) {
  constexpr int timed = 25;
  const int many = std::max(harness.rounds, 2 * timed);
  std::vector<Sandbox> boxes;
  for (int id = 0; id < many; ++id) {
    const auto* key = id < timed ? "first" : "later";
    harness.time(id < many - timed ? key : "last", [&] {
      auto& box = boxes.emplace_back(manager.start(harness.complete({.network = "none"})));
      require(box.shell("ID=" + std::to_string(id) + "; echo $ID >id").ok(), "a command failed");
    });
  }
  int wrong = 0;
  for (int id = 0; auto& box : boxes) {
    const auto number = std::to_string(id++);
    wrong += static_cast<int>(box.shell("echo $ID$(<id)").out != number + number + "\n");
  }
  std::uint64_t memory = 0;
  const auto processes = processes_in_sandboxes(harness);
  require(std::ssize(processes) == std::int64_t{2} * many, "each should have a server and a shell");
  for (const auto& process : processes)
    memory += status_field(text_of(process / "smaps_rollup"), "Pss") * KiB;

  auto& report = harness.report;
  report.heading("Among " + std::to_string(many) + " at once", "The first " + std::to_string(timed));
  report.row("The last " + std::to_string(timed) + " starts, to the first result", harness["last"],
             harness["first"], 2);
  report.memory_row("Proportional memory of each", memory / many, 6 * MiB);
  report.count_row("Those that did not answer with their own data", wrong, 0);
}

void measure_cycles(Harness& harness, const Manager& manager) {
  const auto work = harness.scratch / "work";
  create_directory(work);
  const auto cycle = [&](int number, int) {
    const auto mode = number % 2 == 0 ? MountMode::cow : MountMode::copy;
    auto box = manager.start(harness.complete(
        {.mounts = {{.host = work, .mode = mode}}, .network = number % 4 < 2 ? "none" : "public"}));
    require(box.shell("echo changed >file; sleep 300 &").ok(), "a command failed");
  };
  in_parallel(4, 1, cycle);
  const auto mounts = text_of("/proc/self/mountinfo");
  const auto count_pasta = [] {
    return std::stoll(run({"sh", "-c", "pgrep -c -r D,R,S,T '^pas[st][ta]' || :"}).output);
  };
  const auto cgroups = count_cgroups();
  const auto pastas = count_pasta();
  const auto files = count_files(harness);

  in_parallel(harness.rounds, 2, cycle);
  const int kills = std::max(harness.rounds / 10, 1);
  for (int number = 0; number < kills; ++number) {
    kill_once_it_speaks({CLI_PATH, "run", "--pull", "never", "--image", harness.image, "--discard-work",
                         "--mount", work.string() + (number % 2 == 0 ? ":cow" : ":copy"), "-c",
                         "echo changed | tee file; sleep 300"});
  }
  manager.gc();
  // The last pasta has had its SIGKILL, and the kernel takes a moment to close its network device.
  std::this_thread::sleep_for(std::chrono::milliseconds{250});

  auto& report = harness.report;
  report.heading(
      "Left by " + std::to_string(harness.rounds) + " cycles and " + std::to_string(kills) + " kills", "");
  report.count_row("Processes", std::ssize(processes_in_sandboxes(harness)) + count_pasta() - pastas, 0);
  report.count_row(
      "Mounts", std::ranges::count(text_of("/proc/self/mountinfo"), '\n') - std::ranges::count(mounts, '\n'),
      0);
  report.count_row("Cgroups", count_cgroups() - cgroups, 0);
  report.count_row("Files in the store and the state folder", count_files(harness) - files, 0);
}

}  // namespace

void measure_local_load(Harness& harness) {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = 1024;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  const auto manager = harness.use_local_engine();
  // The first start of an image runs prepare.sh.
  manager.start(harness.complete({.network = "none"})).stop();
  measure_crowd(harness, manager);
  measure_cycles(harness, manager);
}

}  // namespace bench
