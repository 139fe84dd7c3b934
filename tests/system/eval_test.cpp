// tests/python has the comparison with Harbor, and the rest of the bridge.
#include "support/faulty_engine.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

// It is solved by a file `done`, which a sidecar has to see as well.
fs::path write_eval_task(const Rig& rig, const std::string& name, const std::string& instruction) {
  const auto place = "tasks/" + name;
  const auto task = rig.folder(place);
  write_text(task / "task.toml",
             "[environment]\nnetwork_mode = 'no-network'\nstorage_mb = 100\ndocker_image = '" +
                 std::string{devcontainer} + "'");
  write_text(task / "instruction.md", instruction);
  write_text(rig.folder(place + "/solution") / "solve.sh", "#!/bin/sh\ntouch /shared/done");
  write_text(rig.folder(place + "/tests") / "test.sh",
             "#!/bin/bash\ncurl -f web:8000/done; echo $(($? == 0)) >/logs/verifier/reward.txt");
  write_text(rig.folder(place + "/environment") / "docker-compose.yaml", R"(
volumes: {shared: }
services:
  main: {volumes: ["shared:/shared"]}
  web:
    image: ${PREBUILT_IMAGE_NAME}
    command: python3 -m http.server -d /srv
    volumes: ["shared:/srv:ro"]
    healthcheck: {test: curl localhost:8000, retries: 60, interval: 1s})");
  return task;
}

}  // namespace

TEST_CASE("eval run shows progress and a table") {
  const Rig rig;
  const auto finished = run(
      rig.cli({"eval", "run", write_eval_task(rig, "one", ""), "--oracle", "--jobs", rig.scratch / "jobs"}));
  CHECK(finished.status == 0);
  CHECK_THAT(finished.err, Has("running 1 of 1 trials locally") && Has("[1/1] one: 1 in "));
  CHECK_THAT(finished.out, Has("REWARD") && Has("shared") && Has("mean 1, over 1 of 1 trials"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("an engine that goes away spends no trial") {
  const Rig rig;
  const EvalOptions options{.tasks = write_eval_task(rig, "one", ""),
                            .oracle = true,
                            .jobs = rig.scratch / "jobs",
                            .job_name = "job"};
  std::optional<FaultyEngine> engine;
  engine.emplace(rig.scratch / "engine", [](std::size_t, std::string&) { return FaultyEngine::Action{}; });
  const auto leave = [&](EventLevel, std::string_view) { engine.reset(); };
  CHECK_FAILS(Manager({.engine = engine->url(), .state_dir = rig.state, .on_event = leave}).evaluate(options),
              "engine_unreachable");
  CHECK(rig.manager.evaluate(options).mean == Rewards{{"reward", 1}});
}

TEST_CASE("a candidate gets the same rewards locally and through a bridge") {
  const Rig rig;
  write_eval_task(rig, "right", "open('/shared/done', 'w')");
  write_eval_task(rig, "wrong", "raise SystemExit(3)");
  write_text(rig.folder("candidate") / "main.py", "import sys\nexec(open(sys.argv[2]).read())");
  write_text(rig.scratch / "catalog.yaml", "tasks: tasks\nverifier: separate\npull: never");
  std::size_t told = 0;
  EvalOptions options{.candidate = rig.scratch / "candidate",
                      .jobs = rig.scratch / "jobs",
                      .on_trial = [&](const TrialResult&) { ++told; }};
  const auto bridge =
      rig.manager.bridge({.catalog = rig.scratch / "catalog.yaml", .jobs = rig.scratch / "served"});
  const bool is_local = GENERATE(true, false);
  if (is_local) {
    options.tasks = rig.scratch / "tasks";
  } else {
    options.execution = Execution::bridge;
    options.bridge = bridge.link();
  }

  const auto job = rig.manager.evaluate(options);
  INFO(to_json(job));
  REQUIRE(job.trials.size() == 2);
  CHECK(told == 2);
  CHECK(job.mean == Rewards{{"reward", 0.5}});
  CHECK(job.trials[1].error_type == "NonZeroAgentExitCodeError");
  CHECK(job.trials[0].verifier == (is_local ? "shared" : "snapshot"));
  CHECK(read_text(job.folder / job.trials[0].name / "verifier/reward.txt") == "1\n");
  bridge.close();
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
