#include "support/project_folder.h"

namespace sandboxctl::test {
namespace {

constexpr auto count_files = "#!/bin/bash\necho $(ls /tmp/work | wc -l) >/logs/verifier/reward.txt";

// Its reward is the number of files in the working folder.
std::map<std::string, std::string> counting_task(const std::string& more_settings = {}) {
  return {{"task.toml",
           "[environment]\ndocker_image = 'IMAGE'\nnetwork_mode = 'no-network'\nworkdir = '/tmp/work'\n" +
               more_settings},
          {"instruction.md", "Make files."},
          {"environment/given", ""},
          {"tests/test.sh", count_files}};
}

std::string act(const Episode& episode, const std::string& line) {
  auto box = episode.sandbox();
  return sh(box, line);
}

double reward_of(Episode& episode) { return episode.grade().rewards.at("reward"); }

}  // namespace

TEST_CASE("an episode is graded, reset and rolled back, and no later state has the tests") {
  const ProjectFolder task{counting_task("[environment.env]\nWORD = 'word'")};
  const auto verifier = GENERATE(VerifierMode::task, VerifierMode::separate);
  auto episode = task.rig.manager.open_task(
      {.task = task.path, .terms = {.verifier = verifier}, .logs = task.rig.scratch / "logs"});
  CHECK(episode.instruction() == "Make files.");
  CHECK(act(episode, "ls; echo $WORD; touch one; A=kept; test ! -e /tests") == "given\nword\n");
  const auto label = episode.checkpoint();
  auto old = episode.sandbox();
  sh(old, "touch two");
  const auto result = episode.grade();
  CHECK((result.reward_valid && result.rewards.at("reward") == 3 && episode.is_over()));
  CHECK(read_text(task.rig.scratch / "logs" / result.name / "verifier/reward.txt") == "3\n");
  CHECK_THROWS_AS(old.shell("cat /tests/test.sh"), SandboxError);
  CHECK_FAILS(episode.sandbox(), "the episode is over");

  // The stopped containers may go, and their checkpoints must stay.
  task.rig.manager.gc();
  episode.rollback(label);
  CHECK(act(episode, "echo $A *; test ! -e /tests") == "kept given one\n");
  CHECK(reward_of(episode) == 2);
  episode.reset();
  CHECK(act(episode, "echo $A *; test ! -e /tests") == "given\n");
  CHECK_FAILS(episode.rollback(label), "has no checkpoint");
  episode.close();
  CHECK_FAILS(episode.reset(), "is closed");
  CHECK(task.rig.leftovers().empty());
}

TEST_CASE("forks of an episode have its services, act as the task's user, and outlive it") {
  auto files = counting_task("[agent]\nuser = 'daemon'");
  files.erase("environment/given");
  files["environment/docker-compose.yaml"] = R"(
volumes: {shared: }
services:
  main: {volumes: ['shared:/shared']}
  db: {image: IMAGE, command: SERVER, environment: {WORD: db}, volumes: ['shared:/shared']})";
  const ProjectFolder task{files};
  auto episode = task.rig.manager.open_task({.task = task.path});
  CHECK(episode.sandbox().exec({"chmod", "777", ".", "/shared"}, {.user = "root"}).ok());
  episode.sandbox().write_file("note", "");
  CHECK(act(episode, "id -un; stat -c %U note; echo parent >/shared/file") == "daemon\ndaemon\n");
  auto forks = episode.fork(2);
  CHECK(reward_of(episode) == 1);
  episode.close();
  act(forks[0], "touch more; echo first >/shared/file");
  CHECK(act(forks[1], define_ask + std::string{"ask db; cat /shared/file; id -un"}) ==
        "db\nparent\ndaemon\n");
  CHECK(reward_of(forks[0]) == 2);
  forks[1].reset();
  CHECK(act(forks[1], "ls . /shared | xargs") == ".: /shared:\n");
  forks.clear();
  CHECK(task.rig.leftovers().empty());
}

TEST_CASE("a fork of an episode that is over a quota is over it too, and a reset is not") {
  const ProjectFolder task{counting_task()};
  auto episode = task.rig.manager.open_task({.task = task.path, .terms = {.quotas = {.disk = 5 * MiB}}});
  // A deleted file is counted at once, whatever other programs do to the engine's disk.
  act(episode, "exec 7>big; rm big; yes | head -c 20M >&7");
  CHECK(episode.fork().front().grade().error_type == "DiskLimitExceededError");
  episode.reset();
  CHECK(reward_of(episode) == 1);

  task.write("task.toml",
             read_text(task.path / "task.toml") + "[[steps]]\nname = 'one'\n[[steps]]\nname = 'two'");
  for (const std::string step : {"one", "two"}) task.write("steps/" + step + "/instruction.md", step);
  episode = task.rig.manager.open_task(
      {.task = task.path, .terms = {.quotas = {.time = std::chrono::milliseconds{1}}}});
  act(episode, "true");
  CHECK((episode.grade().error_type == "TimeLimitExceededError" && episode.is_over()));
}

TEST_CASE("the time that containers wait for a reset is not the episode's") {
  const ProjectFolder task{counting_task()};
  auto episode = task.rig.manager.open_task({.task = task.path});
  episode.reset();
  act(episode, "touch mine; sleep 1");
  const auto began = Clock::now();
  episode.reset();
  const auto result = episode.grade();
  CHECK(result.rewards.at("reward") == 1);
  CHECK(result.duration <= std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - began));
}

TEST_CASE("each step but the last is graded on a fork, so that the next has no tests") {
  auto files = counting_task("[[steps]]\nname = 'one'\n[[steps]]\nname = 'two'");
  files.insert({{"steps/one/instruction.md", "First."},
                {"steps/two/instruction.md", "Second."},
                {"steps/two/workdir/brought", ""}});
  const ProjectFolder task{files};
  auto episode = task.rig.manager.open_task({.task = task.path});
  act(episode, "touch one; (until cp /tests/test.sh stolen; do sleep 0.01; done) &>/dev/null &");
  CHECK(reward_of(episode) == 2);
  CHECK((episode.instruction() == "Second." && !episode.is_over()));
  CHECK(act(episode, "kill %1; wait; echo *") == "brought given one\n");
  const auto result = episode.grade();
  CHECK((result.steps.size() == 2 && result.rewards.at("reward") == 2.5 && episode.is_over()));
  episode.reset();
  CHECK(episode.instruction() == "First.");
}

}  // namespace sandboxctl::test
