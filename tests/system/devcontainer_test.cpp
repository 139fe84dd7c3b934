#include "base/rollback.h"
#include "base/text.h"
#include "support/project_folder.h"

namespace sandboxctl::test {
namespace {

void write_feature(const ProjectFolder& project, const std::string& name, const std::string& metadata) {
  project.write(".devcontainer/" + name + "/devcontainer-feature.json",
                R"({"id": ")" + name + "\", " + metadata + "}");
  project.write(".devcontainer/" + name + "/install.sh",
                "#!/bin/sh\necho " + name +
                    " $(id -u) $FLAVOUR $_REMOTE_USER $_REMOTE_USER_HOME $TOOL >>/features\n"
                    "cat /proc/sys/kernel/random/uuid >/stamp\n");
}

}  // namespace

TEST_CASE(
    "a dev container has its user, variables, folder, features and commands, and its set-up is cached") {
  ProjectFolder project;
  const auto image = project.rig.derive_image(
      debian,
      "useradd -m -u 4321 -s /bin/bash dev; echo 'export FROM_PROFILE=yes PATH=/of/profile:$PATH' "
      ">>/home/dev/.bashrc",
      {R"(LABEL devcontainer.metadata="[{\"remoteUser\": \"dev\", \"containerEnv\": {\"A\": \"image\", \"B\": \"image\"}, \"onCreateCommand\": \"echo image >>~/order\"}]")"});
  write_feature(project, "first",
                R"("options": {"flavour": {"default": "plain"}}, "installsAfter": ["./second"])");
  write_feature(
      project, "second",
      R"("containerEnv": {"TOOL": "/tool", "PATH": "/tool/bin:${PATH}"}, "postCreateCommand": "echo feature >>~/order")");
  project.write(".devcontainer/devcontainer.json", R"(// A comment.
{
	"image": ")" + image + R"(", /* another */
	"features": {"./first": {"flavour": "mint"}, "./second": {}},
	"containerEnv": {"B": "${containerWorkspaceFolderBasename}-${localEnv:GIVEN}-${localEnv:HOME:none}"},
	"remoteEnv": {"C": "${containerEnv:B}!"},
	"mounts": ["source=cache,target=/cache,type=volume"],
	"runArgs": ["--hostname", "named", "--env=D=d"],
	"postAttachCommand": "echo attach >>~/order",
	"postStartCommand": ["sh", "-c", "echo start >>~/order"],
	"postCreateCommand": {"one": "touch /cache/a; until [ -e /cache/b ]; do :; done", "two": "until [ -e /cache/a ]; do :; done; touch /cache/b"},
	"updateContentCommand": "echo update $PWD >>~/order",
	"onCreateCommand": "echo create $FROM_PROFILE >>~/order",
	"customizations": {"vscode": {"settings": {"url": "http://a/${env:X}"}}},
})");
  const Spec spec{.network = "none",
                  .discard_work = true,
                  .devcontainer = project.path,
                  .variables = {{"GIVEN", "given"}}};
  auto box = project.start(spec);
  CHECK(sh(box,
           "echo $(whoami) $USER $HOME $PWD $HOSTNAME $A $B $C $D $FROM_PROFILE; stat -c %U ~/.bashrc "
           ".devcontainer") ==
        "dev dev /home/dev /workspaces/project named image project-given-none project-given-none! d "
        "yes\ndev\ndev\n");
  CHECK_THAT(sh(box, "echo $PATH"), Has("/of/profile:") && Has(":/tool/bin:"));
  CHECK(sh(box, "cat /features") == "second 0 dev /home/dev /tool\nfirst 0 mint dev /home/dev /tool\n");
  CHECK(sh(box, "xargs <~/order") == "image create yes update /workspaces/project feature start attach\n");
  CHECK(box.info().warnings.empty());
  box.rollback(box.checkpoint());
  CHECK(sh(box, "tail -2 ~/order | xargs; whoami; ls /cache") == "attach start\ndev\na\nb\n");

  const auto stamp = sh(box, "cat /stamp");
  box.stop();
  box = project.start(spec);
  CHECK(sh(box, "cat /stamp") == stamp);
}

TEST_CASE("a dev container of Compose files runs the services that it names, and forwards their ports") {
  const ProjectFolder project{{{".devcontainer/devcontainer.json", R"({
  "dockerComposeFile": ["compose.yaml"], "service": "app", "runServices": ["db"],
  "workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}", "forwardPorts": ["db:8000"],
  "postCreateCommand": "bash -c 'cat </dev/tcp/db/8000' >/tmp/said"})"},
                               {".devcontainer/compose.yaml", R"(
services:
  app: {image: IMAGE, command: sleep infinity, volumes: ['../..:/workspaces:cached']}
  db:
    image: IMAGE
    command: SERVER
    environment: {WORD: db}
    healthcheck: {test: "bash -c ': </dev/tcp/127.0.0.1/8000'", interval: 100ms, retries: 600}
  other: {image: IMAGE, command: 'false'}
)"}}};
  auto box = project.start({.devcontainer = project.path});
  CHECK(sh(box, "cat /tmp/said; pwd; ls /workspaces") == "db\n/workspaces/project\nproject\n");
  const auto port = box.info().services.at(0).ports.at(0).local;
  CHECK(output_of({"bash", "-c", "cat </dev/tcp/127.0.0.1/" + std::to_string(port)}) == "db");
}

TEST_CASE("a set-up command that fails gives its output, and a mounted devcontainer.json is hinted at") {
  const ProjectFolder project{
      {{".devcontainer.json", R"({"image": "IMAGE", "postCreateCommand": "echo no npm; exit 7"})"}}};
  const auto& rig = project.rig;
  const auto in_project = [&](const Words& arguments) {
    return run(Words{"env", "-C", project.path} + rig.cli(arguments));
  };
  CHECK_THAT(in_project({"run", "--devcontainer", "--network", "none", "-c", "true"}).err,
             Has("the postCreateCommand gave status 7\nno npm") && Has("--skip-key postCreateCommand"));
  CHECK(rig.leftovers().empty());
  CHECK(in_project(
            {"run", "--network", "none", "--skip-key", "postCreateCommand", "--devcontainer", "--", "pwd"})
            .out == "/workspaces/project\n");
  CHECK_THAT(in_project({"run", "--mount", ".", "--pull", "never", "-c", "true"}).err,
             Has("add --devcontainer"));
  CHECK_THAT(in_project(Words{"run", "--mount", ".", "-c", "true"} + rig.spec_flags()).err,
             !Has("--devcontainer"));
}

}  // namespace sandboxctl::test
