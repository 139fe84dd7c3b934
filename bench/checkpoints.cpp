// This part measures checkpoints, rollbacks and forks, against plain starts on Docker.

#include <unistd.h>

#include <thread>

#include "harness.h"

namespace bench {
namespace {

using namespace sandboxctl;

constexpr int fork_count = 100;
// Half of each change is in the root, and half in the workspace.
constexpr auto define_functions = R"(
  change() { for top in /tmp .; do for n in 1 2 3 4 5; do head -c 4K /dev/urandom >$top/changed-$n; done; done; }
  fill() { for top in /tmp .; do mkdir $top/data; head -c $(($1 / 2))MB /dev/urandom | split -b $2 - $top/data/; done; })";

void must_run(Sandbox& box, const std::string& line) {
  require(box.shell(line).ok(), "this failed: " + line);
}

Sandbox start_on_repository(const Harness& harness, const Manager& manager) {
  auto box =
      manager.start(harness.complete({.mounts = {{harness.scratch / "repository"}}, .network = "none"}));
  must_run(box, define_functions);
  return box;
}

// Docker, and a rollback too, go on tidying after they have returned.
Trial after_a_pause(std::function<void()> work, int every = 1) {
  return {[work = std::move(work)] {
            std::this_thread::sleep_for(std::chrono::milliseconds{100});
            work();
          },
          every};
}

void add_trials(Harness& harness, std::vector<Trial>& trials, Sandbox& box, const std::string& suffix) {
  box.checkpoint("first");
  trials.push_back(after_a_pause([&harness, &box, suffix] {
    must_run(box, "change");
    harness.time("checkpoint" + suffix, [&] { box.checkpoint(); });
  }));
  trials.push_back(after_a_pause([&harness, &box, suffix] {
    must_run(box, "change");
    harness.time("rollback" + suffix, [&] {
      box.rollback("first");
      must_run(box, "true");
    });
  }));
}

std::uint64_t disk_use(const Harness& harness) {
  return std::stoull(run({"du", "-sxB1", harness.scratch}).output);
}

// The plain starts come one after another, as the goal counts them.
void measure_forks(Harness& harness, const Manager& manager) {
  auto parent = start_on_repository(harness, manager);
  must_run(parent, "fill 100 100KB");
  const auto threads = static_cast<int>(2 * std::thread::hardware_concurrency() + 1);
  const auto before_checkpoint = disk_use(harness);
  std::uint64_t before_forks = 0, after_forks = 0;
  const auto fork_all = [&](const std::string& key, const std::string& label) {
    std::vector<Sandbox> forks;
    harness.time(key, [&] {
      forks = parent.fork(fork_count, {.checkpoint = label});
      in_parallel(fork_count, threads, [&](int number, int /*thread*/) { must_run(forks[number], "true"); });
    });
    after_forks = disk_use(harness);
  };
  fork_all("forks", "");
  const auto with_copy = after_forks - before_checkpoint;
  before_forks = disk_use(harness);
  parent.checkpoint("filled");
  fork_all("forks again", "filled");

  std::vector<std::string> ids(fork_count);
  harness.time("plain starts", [&] {
    for (auto& id : ids) {
      id = run({"docker", "run", "-d", "--pull", "never", harness.image, "sleep", "600"}).output;
      run({"docker", "exec", id, "bash", "-c", "true"});
    }
  });
  in_parallel(fork_count, threads,
              [&](int number, int /*thread*/) { run({"docker", "rm", "-fv", ids[number]}); });

  auto& report = harness.report;
  report.heading("100 forks", "100 plain starts");
  report.row("From a sandbox with 100 MB of changes in 1,000 files, to their first results", harness["forks"],
             harness["plain starts"], 1.0 / 15);
  report.row("The same from a checkpoint that exists", harness["forks again"], harness["plain starts"],
             1.0 / 15);
  report.memory_row("Disk that the forks add to their checkpoint", after_forks - before_forks, 100'000'000);
  report.plain_row("The same, with the checkpoint's one copy of the changes",
                   static_cast<double>(with_copy) / 1e6, "MB");
}

}  // namespace

void measure_checkpoints(Harness& harness) {
  run({"bash", "-ec", R"(git init -q "$0"; cd "$0"; seq 1000 | split -l 1 -a 3; git add .
       git -c user.name=bench -c user.email=bench@example.invalid commit -qm first)",
       harness.scratch / "repository"});
  auto on_docker = start_on_repository(harness, Manager{});
  const auto manager = harness.use_local_engine();
  {
    auto small = start_on_repository(harness, manager);
    auto large = start_on_repository(harness, manager);
    must_run(large, "fill 1000 4MB");
    std::vector trials{
        after_a_pause([&] { harness.time_plain_start("plain", "bridge"); }), after_a_pause([&] {
          must_run(on_docker, "for n in {1..10}; do head -c 4K /dev/urandom >changed-$n; done");
          harness.time("workspace", [&] { on_docker.checkpoint({}, {.workspace = true}); });
        })};
    add_trials(harness, trials, small, "");
    add_trials(harness, trials, large, " large");
    // Otherwise every trial, Docker's too, would compete with the writing of that gigabyte.
    ::sync();
    harness.interleave(trials);
  }

  auto& report = harness.report;
  report.heading("This", "A plain start");
  report.row("A checkpoint after ten changed files, on the local engine", harness["checkpoint"],
             harness["plain"], 1.0 / 20);
  report.row("A rollback, to the first result", harness["rollback"], harness["plain"], 1.0 / 10);
  report.row("`checkpoint --workspace` after ten changed files, on Docker", harness["workspace"],
             harness["plain"], 1.0 / 4);
  report.heading("With 1 GB in 250 files before the previous checkpoint", "Without");
  report.row("A checkpoint", harness["checkpoint large"], harness["checkpoint"], 1.5);
  report.row("A rollback", harness["rollback large"], harness["rollback"], 1.5);
  measure_forks(harness, manager);
}

}  // namespace bench
