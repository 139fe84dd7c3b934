#include "base/rollback.h"
#include "base/text.h"
#include "support/cluster.h"
#include "support/project_folder.h"
#include "support/servers.h"

namespace sandboxctl::test {

TEST_CASE("the conformance suite and the gateway's tests pass on Kubernetes") {
  REQUIRE(is_on_cluster());
  // A pod's root cannot be checkpointed.
  for (const auto* tests : {"[#conformance_test]", "[#gateway_test]~[docker]~a rollback*", "a pause stops*",
                            "a detached sandbox stays*"})
    check_tests_pass("k8s://", tests);
}

TEST_CASE("Compose services run as pods, and what a pod cannot do is refused") {
  const ProjectFolder project{{{"compose.yaml", R"(
services:
  main: {image: IMAGE, networks: [front], depends_on: {api: {condition: service_healthy}}}
  api: {image: IMAGE, command: SERVER, networks: [front, back], healthcheck: {test: "bash -c ': </dev/tcp/db/8000'", interval: 1s, retries: 30}}
  db: {image: IMAGE, command: SERVER, networks: [back]}
networks: {front: , back: }
)"}}};
  // This cluster routes nothing between its nodes.
  auto box = project.start(
      {.network = GENERATE("none", "public"), .node_selector = {{"kubernetes.io/hostname", "one"}}});
  CHECK(box.exec({"bash", "-c", ": </dev/tcp/api/8000"}).ok());
  const auto address = box.service("api").exec({"bash", "-c", "getent hosts db | cut -d' ' -f1"}).out;
  CHECK(
      !box.exec({"timeout", "2", "bash", "-c", ": </dev/tcp/" + std::string{trim(address)} + "/8000"}).ok());
  box.stop();
  project.write("compose.yaml",
                "services: {main: {image: IMAGE, volumes: ['v:/v']}, db: {image: IMAGE, volumes: "
                "['v:/v']}}\nvolumes: {v: }");
  CHECK_FAILS(project.start(), "unsupported");
}

TEST_CASE("a Dockerfile is built here, also for a set of tasks, and the nodes pull it from the registry") {
  const ProjectFolder project;
  project.write("Dockerfile", "FROM IMAGE\nRUN echo " + project.rig.name + " >/built\n");
  Spec spec{.build = project.path, .name = project.rig.name, .network = "none"};
  CHECK_FAILS(project.rig.manager.start(spec), "--registry");

  // Plain HTTP is taken only on the loopback, so this machine and each node serve one storage there.
  spec.registry = "localhost:" + free_port();
  const auto settings = [&](const fs::path& storage) {
    return "{version: 0.1, log: {accesslog: {disabled: true}}, storage: {filesystem: {rootdirectory: " +
           storage.string() + "}}, http: {addr: '" + spec.registry + "'}}";
  };
  fs::copy_file("/usr/bin/docker-registry", cluster_file("docker-registry"), fs::copy_options::skip_existing);
  write_text(cluster_file("here.yml"), settings(cluster_file("registry")));
  write_text(cluster_file("node.yml"), settings("/cluster/registry"));
  const auto on = [](const std::string& node) {
    return Words{"docker",
                 "exec",
                 output_of({"cat", cluster_file("name")}) + "-" + node,
                 "/cluster/docker-registry",
                 "serve",
                 "/cluster/node.yml"};
  };
  Program here{{"docker-registry", "serve", cluster_file("here.yml")}}, one{on("one")}, two{on("two")};
  for (auto* server : {&here, &one, &two}) server->expect("listening on");
  auto box = project.rig.manager.start(spec);
  const Rollback remove{[image = box.info().image] { run({"docker", "rmi", image}); }};
  CHECK(sh(box, "cat /built") == project.rig.name + "\n");

  for (const std::string task : {"tasks/a/", "tasks/b/"}) {
    project.write(task + "task.toml", "[environment]\nnetwork_mode = 'no-network'");
    project.write(task + "instruction.md", "");
    project.write(task + "environment/Dockerfile", read_text(project.path / "Dockerfile"));
    project.write(task + "tests/test.sh",
                  "#!/bin/sh\ncat /built /tmp/done | wc -l >/logs/verifier/reward.txt");
  }
  const EvalTerms terms{.registry = spec.registry};
  const auto job = project.rig.manager.evaluate({.tasks = project.path / "tasks",
                                                 .jobs = project.rig.scratch / "jobs",
                                                 .terms = terms,
                                                 .command = "echo >/tmp/done"});
  CHECK((job.trials.size() == 2 && job.mean.at("reward") == 2));
  auto episode = project.rig.manager.open_task({.task = project.path / "tasks/a", .terms = terms});
  CHECK(episode.sandbox().shell("echo >/tmp/done").ok());
  CHECK_FAILS(episode.fork(), "open the task once for each");
  episode.reset();
  CHECK(episode.grade().rewards.at("reward") == 1);
}

TEST_CASE("a pod's workspace can be checkpointed and rolled back, but not its root") {
  const Rig rig;
  const auto folder = rig.folder("work");
  write_text(folder / "gone", "host\n");
  auto box = rig.start({.mounts = {{folder}}, .discard_work = true});
  CHECK_FAILS(box.checkpoint(), "--workspace");
  sh(box, "echo one >file");
  box.checkpoint("first", {.workspace = true});
  sh(box, "sleep 300 &");
  sh(box, "echo two | tee file extra >/tmp/file; rm gone; A=2");
  const auto undo = box.rollback().undo;
  CHECK(sh(box, "echo $A $(cat * /tmp/file)") == "2 one host two\n");
  CHECK(sh(box, "grep -lx sleep /proc/[0-9]*/comm | wc -l") == "0\n");
  CHECK(box.diff().changes.size() == 1);
  box.rollback(undo);
  CHECK(sh(box, "echo * $(cat file)") == "extra file two\n");
}

}  // namespace sandboxctl::test
