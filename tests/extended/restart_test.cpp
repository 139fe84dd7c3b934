#include "support/servers.h"

namespace sandboxctl::test {

TEST_CASE("the work of detached sandboxes outlasts a restart of the engine, and an owned one goes") {
  const Rig rig;
  Dockerd engine{rig, tiny};
  const Manager manager{{.engine = engine.url, .state_dir = rig.state}};
  const auto owned = manager.start(rig.complete({.image = tiny}));
  Words names;
  for (const auto mode : {MountMode::cow, MountMode::copy}) {
    for (const bool durable : {true, false}) {
      const auto& name = names.emplace_back(std::string{to_string(mode)} + (durable ? "-durable" : "-late"));
      // Root's folder would need an id-mapped view, which this engine's mount namespace does not get.
      output_of({"chown", "1234:1234", rig.folder(name)});
      auto box = manager.start(rig.complete({.image = tiny,
                                             .name = name,
                                             .mounts = {{.host = rig.folder(name), .mode = mode}},
                                             .durable = durable}));
      CHECK(box.info().warnings == Words{});
      box.detach();
      sh(box, "echo work >new");
    }
  }
  engine.restart();

  CHECK(manager.list().size() == names.size());
  CHECK(manager.gc().empty());
  for (const auto& name : names) {
    INFO(name);
    CHECK_THAT(manager.diff(name).patch(), Has("+work"));
    manager.apply(name);
    CHECK(read_text(rig.scratch / name / "new") == "work\n");
    manager.stop(name);
  }
  CHECK(output_of({"env", "DOCKER_HOST=" + engine.url, "sh", "-c", "docker ps -aq; docker volume ls -q"})
            .empty());
}

}  // namespace sandboxctl::test
