// This part runs the same small tasks under `eval run` and under Harbor's own Docker environment, each with
// the oracle. It also resets an episode, and runs a long job.

#include <algorithm>
#include <fstream>
#include <sstream>

#include "harness.h"

namespace bench {
namespace {

namespace fs = std::filesystem;

constexpr int task_count = 20;
constexpr auto concurrency = "4";

void write_small_task(const fs::path& folder, const std::string& image, int number) {
  for (const auto* part : {"environment", "solution", "tests"}) fs::create_directories(folder / part);
  std::ofstream{folder / "task.toml"} << "[environment]\ndocker_image = '" << image
                                      << "'\nworkdir = '/tmp'\n";
  std::ofstream{folder / "instruction.md"} << "Write twice the number in `given` to `answer`.\n";
  std::ofstream{folder / "environment/given"} << number << '\n';
  std::ofstream{folder / "solution/solve.sh"} << "#!/bin/bash\necho $((2 * $(<given))) >answer\n";
  std::ofstream{folder / "tests/test.sh"} << "#!/bin/bash\necho $(($(<answer) == " << 2 * number
                                          << ")) >/logs/verifier/reward.txt\n";
}

void require_all_solved(const fs::path& job) {
  const auto solved = run({"sh", "-c", R"(cat "$0"/*/verifier/reward.txt | grep -cx 1)", job}).output;
  require(solved == std::to_string(task_count), "a task was not solved in " + job.string());
  fs::remove_all(job);
}

// Harbor would otherwise wait ten seconds for each container, whose `sleep` ignores SIGTERM.
constexpr auto quick_image = "sandboxctl-local/quick-to-stop";
constexpr auto build_quick_image =
    R"(printf 'FROM %s\nSTOPSIGNAL SIGKILL\n' "$0" | docker build --quiet --tag "$1" -)";

Trial timed_job(Harness& harness, const std::string& key, Words command) {
  const auto jobs = harness.scratch / "jobs";
  command.insert(command.end(), {"-n", concurrency, "-o", jobs, "--job-name", key});
  return {[&harness, jobs, key, command] {
    harness.time(key, [&] { run(command); });
    require_all_solved(jobs / key);
  }};
}

Trial timed_resets(Harness& harness, const std::string& key, sandboxctl::Episode& episode) {
  const auto reset_after = [&harness, &episode](const std::string& sample, const std::string& line) {
    require(episode.sandbox().shell(line).ok(), "an episode cannot write");
    episode.grade();
    harness.time(sample, [&] {
      episode.reset();
      require(episode.sandbox().shell("[ ! -e answer ]").ok(), "a reset has kept a file");
    });
  };
  return {[reset_after, key, &episode] {
    for (int count = 0; count < 5; ++count) {
      reset_after(key, "sleep 1; echo >answer");
      reset_after(key + " at once", "echo >answer");
    }
    // The start for the next reset must not slow the trial that follows.
    episode.sandbox().shell("sleep 1");
  }};
}

std::uint64_t own_memory() {
  std::ostringstream status;
  status << std::ifstream{"/proc/self/status"}.rdbuf();
  return status_field(status.str(), "RssAnon") * sandboxctl::KiB;
}

}  // namespace

void measure_eval(Harness& harness) {
  run({"sh", "-c", build_quick_image, harness.image, quick_image});
  const auto tasks = harness.scratch / "tasks";
  for (int number = 0; number < task_count; ++number)
    write_small_task(tasks / ("task-" + std::to_string(number)), quick_image, number);
  const auto docker = harness.scratch / "docker";
  fs::create_directories(docker / "cli-plugins");
  fs::create_symlink(TOOLS_DIR "/compose/bin/docker-compose", docker / "cli-plugins/docker-compose");
  const auto local = "local://" + (harness.scratch / "store").string();
  run({"bash", "-o", "pipefail", "-c", R"(docker save "$1" | "$0" image import - "$1" --engine "$2")",
       CLI_PATH, quick_image, local});

  auto on_docker = sandboxctl::Manager{}.open_task({tasks / "task-0"});
  auto on_local = sandboxctl::Manager{{.engine = local}}.open_task({tasks / "task-0"});
  const std::string harbor = TOOLS_DIR "/harbor/bin/harbor";
  harness.interleave({timed_job(harness, "docker", {CLI_PATH, "eval", "run", tasks, "--oracle", "--quiet"}),
                      timed_job(harness, "local",
                                {CLI_PATH, "eval", "run", tasks, "--oracle", "--quiet", "--engine", local}),
                      timed_job(harness, "harbor",
                                {"env", "HARBOR_TELEMETRY=0", "LITELLM_LOCAL_MODEL_COST_MAP=True",
                                 "DOCKER_CONFIG=" + docker.string(), harbor, "run", "-p", tasks, "-a",
                                 "oracle", "-e", "docker", "-y"}),
                      timed_resets(harness, "reset docker", on_docker),
                      timed_resets(harness, "reset local", on_local),
                      {[&] {
                        for (int count = 0; count < 9; ++count) harness.time_plain_start("plain", "bridge");
                      }}});
  auto& report = harness.report;
  report.heading("`eval run`", "Harbor");
  report.row("20 small tasks, four at a time, on Docker", harness["docker"], harness["harbor"], 1.0 / 4);
  report.row("The same on the local engine", harness["local"], harness["harbor"], 1.0 / 30);
  report.heading("An episode's reset", "Plain Docker start");
  report.row("After an episode of one second, on the local engine", harness["reset local"], harness["plain"],
             0.1);
  report.row("The same on Docker", harness["reset docker"], harness["plain"], 0.1);
  report.row("After an episode of no length, on the local engine", harness["reset local at once"],
             harness["plain"]);
  report.row("The same on Docker", harness["reset docker at once"], harness["plain"]);
}

// The rounds are the trials here. The first and the last tenth of them are compared.
void measure_long_job(Harness& harness) {
  require(harness.rounds % task_count == 0, "the trials must be a multiple of " + std::to_string(task_count));
  const auto tasks = harness.scratch / "tasks";
  for (int number = 0; number < task_count; ++number)
    write_small_task(tasks / ("task-" + std::to_string(number)), harness.image, number);
  const int tenth = harness.rounds / 10;
  int ended = 0;
  std::uint64_t early_memory = 0;
  std::uint64_t late_memory = 0;
  const auto on_trial = [&](const sandboxctl::TrialResult& trial) {
    ++ended;
    const auto milliseconds = static_cast<double>(trial.duration.count());
    if (ended <= tenth) harness.add_sample("first", milliseconds);
    if (ended > harness.rounds - tenth) harness.add_sample("last", milliseconds);
    auto& most = ended <= tenth ? early_memory : late_memory;
    most = std::max(most, own_memory());
  };
  const auto job =
      harness.use_local_engine().evaluate({.tasks = tasks,
                                           .oracle = true,
                                           .attempts = static_cast<std::size_t>(harness.rounds / task_count),
                                           .jobs = harness.scratch / "jobs",
                                           .on_trial = on_trial});
  require(ended == harness.rounds && job.mean.at("reward") == 1, "a task was not solved");
  auto& report = harness.report;
  report.heading("Last tenth", "First tenth");
  report.row("A trial, in a job of " + std::to_string(ended) + " on the local engine", harness["last"],
             harness["first"], 1.2);
  report.memory_row("The most memory of the runner after the first tenth, against 1.2 times that before",
                    late_memory, early_memory * 6 / 5);
}

}  // namespace bench
