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

TEST_CASE("after a restart of the engine, resume brings back the files, the shell and the checkpoints") {
  const Rig rig;
  Dockerd engine{rig, tiny};
  const Manager manager{{.engine = engine.url, .state_dir = rig.state}};
  const auto cow = rig.folder("cow"), copy = rig.folder("copy");
  output_of({"chown", "1234:1234", cow, copy});
  auto box = manager.start(rig.complete({.image = tiny,
                                         .mounts = {{cow}, {copy, "/copy", MountMode::copy}},
                                         .env = {{"FROM_SPEC", "spec"}},
                                         .durable = true}));
  box.detach();
  sh(box, "echo one | tee /tmp/file /copy/file >file; A=1; greet() { echo hi; }; cd /tmp");
  box.checkpoint("first");
  box.rollback();
  sh(box, "echo two | tee -a file /copy/file /workspace/file; A=2");
  engine.restart();
  CHECK(manager.inspect(rig.name).state == "saved");

  auto again = manager.resume(rig.name);
  const auto show_state = "echo $(greet) $A $FROM_SPEC $PWD $(cat file /copy/file /workspace/file)";
  CHECK(sh(again, show_state) == "hi 2 spec /tmp one two one two one two\n");
  CHECK(again.diff().changes.size() == 2);
  again.rollback();
  CHECK(sh(box, show_state) == "hi 1 spec /tmp one one one\n");
  again.stop({.force = true});
  CHECK(output_of({"env", "DOCKER_HOST=" + engine.url, "sh", "-c",
                   "docker ps -aq; docker volume ls -q; docker images -q sandboxctl-checkpoint"})
            .empty());
}

}  // namespace sandboxctl::test
