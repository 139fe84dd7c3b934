// The same small tasks under `eval run` and under Harbor's own Docker environment, each with the oracle.

#include <fstream>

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

}  // namespace

void measure_eval(Harness& harness) {
  const auto tasks = harness.scratch / "tasks";
  const auto jobs = harness.scratch / "jobs";
  for (int number = 0; number < task_count; ++number)
    write_small_task(tasks / ("task-" + std::to_string(number)), harness.image, number);
  const auto docker = harness.scratch / "docker";
  fs::create_directories(docker / "cli-plugins");
  fs::create_symlink(TOOLS_DIR "/compose/bin/docker-compose", docker / "cli-plugins/docker-compose");

  const auto trial = [&](const std::string& key, Words command) {
    command.insert(command.end(), {"-n", concurrency, "-o", jobs, "--job-name", key});
    return Trial{[&harness, &jobs, key, command] {
      harness.time(key, [&] { run(command); });
      require_all_solved(jobs / key);
    }};
  };
  const std::string harbor = TOOLS_DIR "/harbor/bin/harbor";
  harness.interleave({trial("ours", {CLI_PATH, "eval", "run", tasks, "--oracle", "--quiet"}),
                      trial("harbor", {"env", "HARBOR_TELEMETRY=0", "LITELLM_LOCAL_MODEL_COST_MAP=True",
                                       "DOCKER_CONFIG=" + docker.string(), harbor, "run", "-p", tasks, "-a",
                                       "oracle", "-e", "docker", "-y"})});
  harness.report.heading("`eval run`", "Harbor");
  harness.report.row("20 small tasks, four at a time", harness["ours"], harness["harbor"], 1.0 / 3);
}

}  // namespace bench
