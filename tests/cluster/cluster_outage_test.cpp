// These spoil the cluster, so they come last.
#include <set>

#include "base/rollback.h"
#include "base/text.h"
#include "support/cluster.h"

namespace sandboxctl::test {

TEST_CASE("where nothing enforces a NetworkPolicy, a sandbox that is to have no network is refused") {
  const Rig rig;
  change_cluster("enforce", "off");
  const Rollback restore{[] { change_cluster("enforce", "on"); }};
  Spec spec{.start_timeout = 18s};
  if (GENERATE(false, true)) spec.providers = {"none"};
  CHECK_FAILS(rig.start(spec), "does not enforce its NetworkPolicy");
  spec = rig.complete({.start_timeout = 18s});
  spec.network = "public";
  CHECK_FAILS(rig.manager.start(spec), "does not enforce its NetworkPolicy");
  CHECK(eventually([&] { return objects_of(rig).empty(); }));
}

TEST_CASE("trials spread over both nodes, and those of a node that stops run again on the other") {
  const Rig rig;
  const auto task = rig.folder("task");
  write_text(task / "task.toml",
             "[environment]\nbuild_timeout_sec = 45\ndocker_image = '" + std::string{debian} + "'");
  write_text(task / "instruction.md", "");
  write_text(rig.folder("task/solution") / "solve.sh", "#!/bin/bash\nsleep 4; echo ran >>/tmp/log");
  write_text(rig.folder("task/tests") / "test.sh", "#!/bin/bash\nwc -l </tmp/log >/logs/verifier/reward.txt");
  const auto nodes = [] {
    return kubectl(
        {"get", "pods", "-l", "eval.trial", "-o", "go-template", "--template",
         "{{range .items}}{{if not .metadata.deletionTimestamp}}{{.spec.nodeName}} {{end}}{{end}}"});
  };
  std::multiset<std::string> graded;
  const auto on_trial = [&](const TrialResult& trial) {
    graded.insert(trial.name);
    if (graded.size() != 6) return;
    CHECK(eventually([&] { return contains(nodes(), "one") && contains(nodes(), "two"); }));
    change_cluster("kill", "two");
  };
  const auto job = rig.manager.evaluate({.tasks = task,
                                         .oracle = true,
                                         .attempts = 20,
                                         .retries = 2,
                                         .concurrency = 8,
                                         .jobs = rig.scratch / "jobs",
                                         .on_trial = on_trial});
  INFO(read_text(job.folder / "job.log"));
  CHECK((job.trials.size() == 20 && graded.size() == 20));
  for (const auto& trial : job.trials) {
    CHECK(graded.count(trial.name) == 1);
    CHECK((trial.reward_valid && trial.rewards == Rewards{{"reward", 1}}));
  }
  CHECK(std::ranges::any_of(job.trials, [](const TrialResult& trial) { return trial.retries > 0; }));
  CHECK(nodes().empty());
}

}  // namespace sandboxctl::test
