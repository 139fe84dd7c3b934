// Start, use and stop, a cycle for each round, with faults mixed in. Then it counts what has been gained.

#include <malloc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <iostream>
#include <thread>

#include "harness.h"

namespace bench {
namespace {

using namespace sandboxctl;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr int soak_threads = 3;
constexpr auto longest_soak = 30min;

void time_out(Sandbox& box) {
  require(box.shell("sleep 60", {.timeout = 20ms}).outcome == Outcome::timed_out, "it did not time out");
}

void cancel(Sandbox& box) {
  std::stop_source stop;
  const auto result = box.shell(
      "echo; sleep 60", {.on_output = [&](auto, auto) { stop.request_stop(); }, .stop = stop.get_token()});
  require(result.outcome == Outcome::cancelled, "it was not cancelled");
}

void kill_shell(Sandbox& box) { require(box.shell("kill -9 $$").shell_restarted, "the shell lived on"); }

void leave_a_job(Sandbox& box) { box.spawn({"sleep", "60"}); }

void kill_container(Sandbox& box) {
  run({"docker", "kill", "sandboxctl-" + box.name()});
  try {
    box.shell("true");
  } catch (const SandboxError&) {
    return;
  }
  require(false, "a killed sandbox answered");
}

// The four counts have no common factor, so every fault meets every kind of sandbox.
void run_cycle(const Harness& harness, const Manager& manager, int number) {
  if (number % 11 == 0) {
    kill_once_it_speaks({CLI_PATH, "run", "--image", harness.image, "--pull", "never", "--network", "none",
                         "--env", "A=1", "-c", "echo; sleep 60"});
    return;
  }
  const auto id = std::to_string(number);
  const std::array<Spec, 4> specs{{{.labels = {{"pooled", "yes"}}, .network = "none"},
                                   {.mounts = {{harness.scratch / "work"}}, .network = "none"},
                                   {.network = "none", .route = Route::tunnel},
                                   {}}};
  auto spec = harness.complete(specs.at(number % specs.size()));
  spec.env = {{"ID", id}};
  auto box = manager.start(spec);
  const std::array faults{time_out, cancel, kill_shell, leave_a_job, time_out};
  faults.at(number % faults.size())(box);
  require(box.shell("printf $ID | tee file").out == id && box.read_file("file") == id, "the answer is wrong");
  if (number % 7 == 0) kill_container(box);
  box.stop({.force = true});
}

std::int64_t count_lines(const Words& argv) {
  const auto text = run(argv).output;
  return text.empty() ? 0 : std::ranges::count(text, '\n') + 1;
}

std::int64_t count_entries(const fs::path& folder) {
  return std::ranges::distance(fs::directory_iterator{folder});
}

struct Holdings {
  std::map<std::string, std::int64_t> counts;
  std::size_t heap = 0;
};

// The engine, and the threads that carried a tunnel, need a moment. Each manager ends with one idle
// connection.
Holdings count_holdings(const Harness& harness, const std::vector<Manager>& managers, const Pool& pool) {
  std::this_thread::sleep_for(5s);
  pool.fill();
  for (const auto& manager : managers) manager.gc();
  const auto heap = ::mallinfo2();
  return {{{"Containers", count_lines({"docker", "ps", "--all", "--quiet"})},
           {"Volumes", count_lines({"docker", "volume", "ls", "--quiet"})},
           {"Mounts", count_lines({"cut", "-c1", "/proc/self/mounts"})},
           {"Entries of the state folder", count_entries(harness.scratch / "state")},
           {"Descriptors", count_entries("/proc/self/fd")},
           {"Threads", count_entries("/proc/self/task")}},
          heap.uordblks + heap.hblkhd};
}

}  // namespace

void soak(Harness& harness) {
  fs::create_directory(harness.scratch / "work");
  const std::vector<Manager> managers(soak_threads);
  const auto pool = managers[0].pool(harness.complete({.labels = {{"pooled", "yes"}}, .network = "none"}),
                                     {.size = 2, .program = CLI_PATH});
  const auto end = std::chrono::steady_clock::now() + longest_soak;
  std::atomic<int> failed = 0;
  std::atomic<int> not_reached = 0;
  const auto cycle = [&](int number, int thread) {
    try {
      if (std::chrono::steady_clock::now() < end) {
        run_cycle(harness, managers[thread], number);
      } else {
        ++not_reached;
      }
    } catch (const std::exception& error) {
      std::cerr << "cycle " + std::to_string(number) + ": " + error.what() + "\n";
      ++failed;
    }
  };
  // A first few load the libraries, and fill what is kept on purpose.
  in_parallel(30, soak_threads, cycle);
  auto before = count_holdings(harness, managers, pool);
  in_parallel(harness.rounds, soak_threads, cycle);
  const auto after = count_holdings(harness, managers, pool);

  auto& report = harness.report;
  report.heading("After " + std::to_string(harness.rounds) + " cycles", "");
  report.count_row("Cycles that failed", failed, 0);
  report.count_row("Cycles not reached in 30 minutes", not_reached, 0);
  for (const auto& [what, count] : after.counts)
    report.count_row(what + " gained", count - before.counts[what], 0);
  report.memory_row("Heap in use, gained", after.heap - std::min(after.heap, before.heap), 16 * KiB);
}

}  // namespace bench
