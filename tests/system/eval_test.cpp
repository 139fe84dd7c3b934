// tests/python has the comparison with Harbor, and the rest of the bridge.
#include "support/faulty_engine.h"
#include "support/small_disk.h"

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

TEST_CASE("a service restarts only as often as it may, and its log is kept when the start fails") {
  const Rig rig;
  const auto task = write_eval_task(rig, "one", "");
  write_text(task / "environment/docker-compose.yaml", R"(
volumes: {data: }
services:
  db:
    image: ${PREBUILT_IMAGE_NAME}
    command: sh -c 'touch /data/file 2>/dev/null || echo read-only; exit 7'
    volumes: ["data:/data:z,ro"]
    restart: on-failure:2
    healthcheck: {test: "false", retries: 600, interval: 100ms})");
  const auto job = rig.manager.evaluate({.tasks = task, .oracle = true, .jobs = rig.scratch / "jobs"});
  CHECK_THAT(job.trials.at(0).error, Has("'db' ended with status 7"));
  CHECK(read_text(job.folder / job.trials[0].name / "services/db.log") ==
        "read-only\nread-only\nread-only\n");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a service cannot wait for the health of one that has no check") {
  const Rig rig;
  const auto task = write_eval_task(rig, "one", "");
  write_text(task / "environment/docker-compose.yaml", R"(
services:
  main: {depends_on: {db: {condition: service_healthy}}}
  db: {image: "${PREBUILT_IMAGE_NAME}", command: sleep 300})");
  const auto job = rig.manager.evaluate({.tasks = task, .oracle = true, .jobs = rig.scratch / "jobs"});
  CHECK_THAT(job.trials.at(0).error, Has("'db' to be healthy, and it has no health check"));
}

TEST_CASE("each service has its own address, so that all of them and the agent can listen on one port",
          "[plain]") {
  const Rig rig;
  const auto task = write_eval_task(rig, "one", "");
  const std::string mode =
      GENERATE("'no-network'", "'public'", "'allowlist'\nallowed_hosts = ['example.test']");
  write_text(task / "task.toml",
             "[environment]\ndocker_image = '" + std::string{devcontainer} + "'\nnetwork_mode = " + mode);
  write_text(task / "environment/docker-compose.yaml", R"(
services:
  first:
    image: )" + std::string{busybox} + R"(
    container_name: alias
    command: sh -c 'cd /tmp; echo first >name; httpd -p 127.0.0.1:8001; httpd -f -p 8000'
    healthcheck: {test: "wget -O- localhost:8000/name", retries: 600, interval: 100ms}
  second:
    image: )" + busybox + R"(
    command: sh -c 'cd /tmp; echo second, after $$(wget -qO- -Y off first:8000/name) >name; httpd -f -p $$(hostname -i):8000'
    depends_on: {first: {condition: service_healthy}}
    healthcheck: {test: "wget -O- second:8000/name", retries: 600, interval: 100ms})");
  write_text(task / "solution/solve.sh", R"(#!/bin/bash
cd /tmp; echo main >name
python3 -m http.server &>/dev/null &
curl -s --retry 60 --retry-delay 1 --retry-connrefused 127.0.0.1:8000/name
curl -s {main,first,alias,second}:8000/name
curl -s first:8001/name; echo $?)");
  write_text(task / "tests/test.sh", "#!/bin/bash\necho 1 >/logs/verifier/reward.txt");
  const auto job = rig.manager.evaluate({.tasks = task, .oracle = true, .jobs = rig.scratch / "jobs"});
  CAPTURE(mode, job.trials.at(0).error);
  REQUIRE(job.trials.at(0).error.empty());
  CHECK(read_text(job.folder / job.trials[0].name / "agent/oracle.txt") ==
        "main\nmain\nfirst\nfirst\nsecond, after first\n7\n");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a candidate that breaks its environment counts as 0, and does not run again") {
  const Rig rig;
  const auto write = [&](const std::string& name, const std::string& solution) {
    auto task = write_eval_task(rig, name, "");
    write_text(task / "solution/solve.sh", "#!/bin/sh\ntouch /shared/done /tmp/changed\n" + solution);
    return task;
  };
  write("right", "");
  write("files", "rm -r /logs; touch /logs");
  write("container", "kill 1; sleep 300");
  write_text(write("service", "while curl -s frail:82; [ $? != 7 ]; do :; done; sleep 1") /
                 "environment/docker-compose.yaml",
             R"(
services:
  frail:
    image: ${PREBUILT_IMAGE_NAME}
    command: python3 -c 'import socket; socket.create_server(("", 82)).accept(); exit(7)'
    healthcheck: {test: "grep ':0052 ' /proc/net/tcp", interval: 100ms, retries: 600})");
  const auto health = write("health", "") / "task.toml";
  write_text(health, read_text(health) +
                         "\n[environment.healthcheck]\ncommand = '! [ -e /tmp/changed ]'\nretries = 1");

  const auto job = rig.manager.evaluate({.tasks = rig.scratch / "tasks",
                                         .oracle = true,
                                         .retries = 1,
                                         .jobs = rig.scratch / "jobs",
                                         .terms = {.verifier = VerifierMode::separate}});
  for (const auto& trial : job.trials) {
    CAPTURE(trial.task, trial.error);
    CHECK(trial.error_type == (trial.task == "right" ? "" : "EnvironmentBrokenError"));
    CHECK(trial.reward_valid == (trial.task == "right"));
    CHECK(trial.retries == 0);
  }
  CHECK(job.mean.at("reward") == Approx(1.0 / 5));
}

TEST_CASE("root in a trial has the capabilities of root in any sandbox, and no more") {
  const Rig rig;
  const auto task = write_eval_task(rig, "one", "");
  fs::remove_all(task / "environment");
  write_text(task / "task.toml", "[environment]\ndocker_image = '" + std::string{devcontainer} + "'");
  write_text(task / "solution/solve.sh", "#!/bin/sh\nid -u; grep -E '^Cap(Eff|Bnd)' /proc/self/status");
  const auto job = rig.manager.evaluate({.tasks = task, .oracle = true, .jobs = rig.scratch / "jobs"});
  CHECK(read_text(job.folder / job.trials.at(0).name / "agent/oracle.txt") ==
        "0\nCapEff:\t00000000a00405fb\nCapBnd:\t00000000a00405fb\n");
}

TEST_CASE("a candidate brings a Python into an image that has none") {
  const Rig rig;
  const auto task = write_eval_task(rig, "one", "");
  fs::remove_all(task / "environment");
  write_text(task / "task.toml",
             "[environment]\nnetwork_mode = 'no-network'\ndocker_image = '" + std::string{bare} + "'");
  write_text(task / "tests/test.sh", "#!/bin/sh\ncp /tmp/reward /logs/verifier/reward.txt");
  write_text(rig.folder("candidate") / "main.py", "import zlib; open('/tmp/reward', 'w').write('1')");
  const auto run_with = [&](const std::string& image) {
    return run(Words{"env", "XDG_CACHE_HOME=" + rig.folder("cache").string()} +
               rig.cli({"eval", "run", task, "--candidate", rig.scratch / "candidate", "--jobs",
                        rig.scratch / "jobs", "--pull", "never", "--runtime-image", image}))
        .out;
  };
  if (!is_on_cluster())
    CHECK_THAT(run_with("sandboxctl-local/absent"),
               Has("has no Python, and none could be") && Has("over 0 of 1"));
  CHECK_THAT(run_with(devcontainer), Has("mean 1, over 1 of 1"));
}

TEST_CASE("a full disk stops a job, and costs no trial its reward") {
  const Rig rig;
  for (const auto* name : {"a", "b"}) {
    const auto task = write_eval_task(rig, name, "");
    fs::remove_all(task / "environment");
    write_text(task / "tests/test.sh",
               "#!/bin/sh\ncd /logs/verifier; yes | head -c 3M >big; echo 1 >reward.txt");
  }
  const SmallDisk disk{rig.folder("jobs")};
  disk.fill(5 * MiB);
  const EvalOptions options{.tasks = rig.scratch / "tasks",
                            .concurrency = 1,
                            .jobs = rig.scratch / "jobs",
                            .job_name = "job",
                            .agents = {"nop"}};
  CHECK_FAILS(rig.manager.evaluate(options), "No space left");
  CHECK(load_job(rig.scratch / "jobs/job").trials.size() == 1);
  disk.make_room();
  const auto job = rig.manager.evaluate(options);
  CHECK(job.trials.size() == 2);
  CHECK(job.mean == Rewards{{"reward", 1}});
}

TEST_CASE("an engine that goes away spends no trial", "[docker]") {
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
