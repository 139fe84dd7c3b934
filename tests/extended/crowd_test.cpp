#include <list>

#include "support/pools.h"

namespace sandboxctl::test {

TEST_CASE("30 starts at once each reach their own sandbox") {
  const Rig rig;
  std::list<Program> runs;
  for (int id = 0; id < 30; ++id) {
    runs.emplace_back(
        rig.cli({"run", "--name", rig.name + "-" + std::to_string(id), "--image", bare, "--pull", "never",
                 "--network", "none", "--route", id % 3 == 0 ? "tunnel" : "auto", "--env",
                 "ID=" + std::to_string(id), "-c", "echo $ID"}));
  }
  for (int id = 0; auto& one : runs) {
    const auto finished = one.finish();
    CHECK(finished.out + finished.err == std::to_string(id++) + "\n");
  }
  CHECK(rig.leftovers().empty());
}

TEST_CASE("20 processes that race for a pool of 10 never get the same sandbox") {
  const Rig rig;
  const auto pool = fill_pool(rig, 10);
  const auto waiting = recorded_containers(rig);
  REQUIRE(waiting.size() == 10);
  std::list<Program> racers;
  for (int id = 0; id < 20; ++id) {
    racers.emplace_back(rig.cli({"run", "--image", bare, "--pull", "never", "--network", "none", "-c",
                                 "mkdir /tmp/mine && printf %s $HOSTNAME"}));
  }
  std::set<std::string> hosts;
  for (auto& racer : racers) {
    const auto finished = racer.finish();
    CHECK(finished.err.empty());
    hosts.insert(finished.out);
  }
  CHECK(hosts.size() == 20);
  CHECK(eventually([&] { return rig.manager.pools().at(0).ready == 10; }));
  // A racer may take a replacement, and leave one of the first ten.
  const auto taken =
      std::ranges::count_if(waiting, [&](auto& id) { return hosts.contains(id.substr(0, 12)); });
  const auto left = recorded_containers(rig);
  CHECK(taken + std::ranges::count_if(waiting, [&](auto& id) { return left.contains(id); }) == 10);
  CHECK(taken >= 5);
  CHECK(left.size() == 10);
  rig.manager.drain_pool(pool);
  CHECK(rig.leftovers().empty());
}

TEST_CASE("two starts with one name give one sandbox and one clear error") {
  const Rig rig;
  Program one{rig.cli(Words{"start"} + rig.spec_flags())};
  const auto second = run(rig.cli(Words{"start"} + rig.spec_flags()));
  const auto first = one.finish();
  CHECK(first.out + second.out == rig.name + "\n");
  CHECK_THAT(first.err + second.err, Has("the name is in use"));
  CHECK(rig.manager.attach(rig.name).shell("true").ok());
  rig.manager.stop(rig.name);
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
