#include <future>

#include "support/faulty_engine.h"
#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("64 sessions run at once with no output crossing over") {
  constexpr int sessions = 64;
  const Rig rig;
  auto box = rig.start({.route = GENERATE(Route::socket, Route::tunnel)});
  sh(box, "mkdir arrived");

  // None goes on until all have arrived.
  const auto work = [&](const std::string& id) {
    const auto result = box.shell(
        "id=" + id + "; : >arrived/$id; until set -- arrived/*; (($# == 64)); do sleep 0.2; done; " +
            "yes out$id | head -n 20000; echo err$id >&2",
        {.session = id});
    std::string expected;
    for (int line = 0; line < 20'000; ++line) expected += "out" + id + "\n";
    return result.out == expected && result.err == "err" + id + "\n" &&
           box.shell("printf $id", {.session = id}).out == id;
  };
  std::vector<std::future<bool>> results(sessions);
  int id = 0;
  for (auto& result : results) result = std::async(std::launch::async, work, std::to_string(++id));
  for (auto& result : results) CHECK(result.get());
}

TEST_CASE("one manager starts and stops sandboxes from several threads, with a pool and without") {
  const auto route = GENERATE(Route::socket, Route::tunnel);
  const Rig rig;
  const Spec spec{.mounts = {{rig.folder("work")}}, .route = route, .discard_work = true};
  const auto pool = rig.manager.pool(rig.complete(spec), {.size = 2});
  const auto work = [&](const std::string& id) {
    auto own = spec;
    own.name = rig.name + id;
    own.env = {{"ID", id}};
    auto box = rig.start(own);
    return sh(box, "printf $ID | tee file") == id && box.diff().changes.size() == 1;
  };
  std::vector<std::future<bool>> results;
  for (const auto* id : {"a", "b", "c", "d"}) results.push_back(std::async(std::launch::async, work, id));
  for (auto& result : results) CHECK(result.get());
  pool.drain();
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a listing is one call of the engine, however many sandboxes there are", "[docker]") {
  const Rig rig;
  std::vector<Sandbox> boxes;
  for (const auto* id : {"a", "b", "c"}) boxes.push_back(rig.start({.name = rig.name + id}));
  FaultyEngine engine{rig.scratch / "engine",
                      [](std::size_t, std::string&) { return FaultyEngine::Action{}; }};
  CHECK_THAT(output_of(rig.cli({"ls", "--engine", engine.url()})),
             Has(rig.name + "a") && Has(rig.name + "c"));
  const auto calls = engine.calls();
  REQUIRE(calls.size() == 2);
  CHECK_THAT(calls[0] + calls[1], Has("/_ping") && Has("/containers/json"));
}

TEST_CASE("after 100,000 commands the server holds what it held after 1,000", "[lab]") {
  const Rig rig;
  auto box = rig.start();
  const auto work = [&](int commands) {
    for (int index = 0; index < commands; ++index) {
      const auto line = index % 500 == 0 ? "exit" : "echo out; echo err >&2";
      const auto result =
          index % 100 == 1 ? box.exec({"true"}) : box.shell(line, {.input = index % 7 == 0 ? "x" : ""});
      if (!result.ok()) FAIL(to_json(result));
    }
  };
  const auto descriptors = [&] {
    return as_root(box, "ls /proc/1/fd | wc -l; find /dev/sandboxctl | wc -l");
  };
  const auto heap = [&] { return server_memory(box, "RssAnon"); };

  work(1'000);
  // The first reading of the heap opens a connection that is kept, and the first count makes the heap grow.
  heap();
  const auto descriptors_before = descriptors();
  const auto heap_before = heap();
  work(99'000);
  CHECK(heap() < heap_before + (64 * KiB));  // less than a byte for each command
  CHECK(descriptors() == descriptors_before);
}

}  // namespace sandboxctl::test
