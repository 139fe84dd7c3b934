// These tests build with the real buildx and Podman. Those of the classic builder are in
// system/build_test.cpp.

#include "base/rollback.h"
#include "base/text.h"
#include "support/project_folder.h"
#include "support/servers.h"

namespace sandboxctl::test {
namespace {

constexpr auto modern_dockerfile = R"(FROM IMAGE AS used
ARG TARGETARCH WORD
COPY --chmod=750 tool /tool
RUN --mount=type=secret,id=token --mount=type=cache,target=/cache --mount=type=bind,source=tool,target=/bound \
    echo $TARGETARCH $WORD $(wc -c </run/secrets/token) $(cat /bound) >/built
FROM used
RUN false
)";

constexpr auto show_build = "cat /built; stat -c %a /tool; ls /run/secrets/token /bound 2>/dev/null; true";

std::string run_built(const ProjectFolder& project, const Words& env, const Words& more = {}) {
  project.write("Dockerfile", modern_dockerfile);
  project.write("tool", "bound");
  const auto done = run(
      Words{"env", "TOKEN=12345"} + env +
      project.rig.cli(Words{"run", "--network", "none", "--pull", "never", "--root", "--build", project.path,
                            "--build-target", "used", "--build-arg", "WORD=" + project.rig.name,
                            "--build-secret", "id=token,env=TOKEN", "-c", show_build} +
                      more));
  return done.status == 0 ? done.out : done.err;
}

std::string expected_of(const ProjectFolder& project) {
  return output_of({"dpkg", "--print-architecture"}) + " " + project.rig.name + " 5 bound\n750\n";
}

Words with_buildx(const Rig& rig) {
  fs::create_symlink(SOURCE_DIR "/build/tools/buildx/bin/docker-buildx",
                     rig.folder("docker/cli-plugins") / "docker-buildx");
  return {"DOCKER_CONFIG=" + rig.folder("docker").string(), "DOCKER_BUILDKIT=1"};
}

}  // namespace

TEST_CASE("BuildKit builds with mounts, modes, a target, arguments and secrets") {
  const ProjectFolder project;
  CHECK(run_built(project, with_buildx(project.rig)) == expected_of(project));
}

TEST_CASE("the local engine builds the same with a Docker that answers") {
  const ProjectFolder project;
  const Words env{"SANDBOXCTL_ENGINE=local://" + project.rig.folder("store").string()};
  output_of(Words{"env"} + env + Words{"bash", "-c", R"(docker save "$0" | "$@")", debian} +
            project.rig.cli({"image", "import", "-", debian}));
  CHECK(run_built(project, env + with_buildx(project.rig)) == expected_of(project));
}

TEST_CASE("Podman builds the same, and runs a Compose file's services") {
  const ProjectFolder project{{{"compose.yaml", R"(
services:
  main: {build: {dockerfile_inline: "FROM IMAGE\nRUN echo built >/built"}, depends_on: {db: {condition: service_healthy}}}
  db: {image: IMAGE, command: SERVER, environment: {WORD: db}, healthcheck: {test: "bash -c ': </dev/tcp/db/8000'"}}
)"}}};
  const uid_t uid = 0;
  const Podman podman{project.rig, uid, {debian}};
  CHECK(run_built(project, {"DOCKER_HOST=" + podman.url}) == expected_of(project));

  const Manager manager{{.engine = podman.url, .state_dir = project.rig.state}};
  auto box = manager.start(project.complete({.network = "none"}));
  CHECK(sh(box, define_ask + std::string{"cat /built; ask db"}) == "built\ndb\n");
  const auto checkpoint = box.checkpoint();
  CHECK(box.service("db").exec({"touch", "/later"}).ok());
  box.rollback(checkpoint);
  CHECK(!box.service("db").exec({"ls", "/later"}).ok());
  box.stop();
  CHECK(podman.docker({"ps", "--all", "--quiet"}).empty());
}

}  // namespace sandboxctl::test
