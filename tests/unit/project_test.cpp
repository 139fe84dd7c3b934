#include <sys/stat.h>

#include "base/text.h"
#include "lifecycle/group/loaded_project.h"
#include "support/project_folder.h"
#include "support/saved_text.h"
#include "workspace/dockerfile.h"

namespace sandboxctl::test {
namespace {

std::vector<project::Service> read_project(const ProjectFolder& folder, const Spec& spec) {
  const Manager::Context context{nullptr, state::StateFolder{folder.rig.state},
                                 [](EventLevel, std::string_view) {}};
  return lifecycle::LoadedProject{context, spec, folder.complete(spec), {}}.services;
}

project::Service read_service(const ProjectFolder& folder, const std::string& keys, const Spec& spec = {}) {
  folder.write("compose.yaml", "services:\n  main:\n    image: a\n    " + keys + "\n");
  return read_project(folder, spec).front();
}

project::Service read_devcontainer(const ProjectFolder& folder, const std::string& keys, Spec spec = {}) {
  folder.write(".devcontainer/devcontainer.json", "{\n\"image\": \"a\",\n" + keys + "\n}");
  spec.devcontainer = folder.path;
  return read_project(folder, spec).front();
}

}  // namespace

TEST_CASE("no path of a Compose file leads out of the project, unless the user mounts it") {
  const ProjectFolder folder{{{"Dockerfile", ""}}};
  const auto outside = fs::canonical(folder.rig.folder("outside"));
  write_text(outside / "file", "A=1\n");
  fs::create_directory_symlink(outside, folder.path / "link");
  for (const auto& place :
       {outside.string(), std::string{"../outside"}, std::string{"./link"}, std::string{"~/.ssh"}}) {
    for (const auto& keys :
         {"volumes: ['" + place + ":/m']", "volumes: [{type: bind, source: '" + place + "', target: /m}]",
          "env_file: '" + place + "/file'", "build: '" + place + "'",
          "build: {dockerfile: '" + place + "/file'}", "extends: {file: '" + place + "/file', service: a}",
          "secrets: [s]\nsecrets: {s: {file: '" + place + "/file'}}",
          "configs: [c]\nconfigs: {c: {file: '" + place + "/file'}}",
          "build: {secrets: [s]}\nsecrets: {s: {file: '" + place + "/file'}}"})
      CHECK_FAILS(read_service(folder, keys), "leads out of the project");
  }
  CHECK(read_service(folder, "env_file: ../outside/file", {.mounts = {{outside}}}).env.at("A") == "1");
  CHECK(
      read_service(folder, "volumes: ['/var/run/docker.sock:/s']", {.skipped_keys = {"/var/run/docker.sock"}})
          .mounts.empty());
  ::mkfifo((folder.path / "pipe").c_str(), 0600);
  CHECK_FAILS(read_service(folder, "volumes: ['./pipe:/p']"), "is a socket, a pipe or a device");
  CHECK_FAILS(read_service(folder, "volumes: ['.:/opt']"), "needs its own /opt");
  for (const auto* name : {".env", "compose.override.yaml"}) {
    fs::create_symlink(outside / "file", folder.path / name);
    CHECK_FAILS(read_service(folder, "tty: true"), "leads out of the project");
    fs::remove(folder.path / name);
  }
}

TEST_CASE("each key that reaches the host is refused by name, or needs its flag") {
  const ProjectFolder folder{{{"Dockerfile", ""}}};
  for (const std::string key :
       {"privileged", "devices",      "device_cgroup_rules", "gpus",           "pid",
        "ipc",        "uts",          "userns_mode",         "cgroup",         "cgroup_parent",
        "sysctls",    "runtime",      "volumes_from",        "external_links", "use_api_socket",
        "provider",   "security_opt", "network_mode",        "group_add",      "ulimits"})
    CHECK_FAILS(read_service(folder, key + ": host"), "compose.yaml:4: '" + key + "' is refused");
  for (const auto& [keys, key] :
       Labels{{"network_mode: 'container:other'", "network_mode"},
              {"build: {ssh: [default]}", "ssh"},
              {"build: {network: host}", "network"},
              {"build: {privileged: true}", "privileged"},
              {"build: {additional_contexts: {a: /}}", "additional_contexts"},
              {"cap_add: [SYS_ADMIN]", "cap_add"},
              {"user: root", "user"},
              {"user: '0:0'", "user"},
              {"volumes: ['v:/v']\nvolumes: {v: {driver_opts: {device: /}}}", "driver_opts"},
              {"volumes: ['v:/v']\nvolumes: {v: {external: true}}", "external"},
              {"volumes: ['v:/v']\nvolumes: {v: {name: theirs}}", "name"},
              {"volumes: [{type: bind, source: ., target: /v, bind: {propagation: shared}}]", "propagation"},
              {"networks: [n]\nnetworks: {n: {external: true}}", "external"},
              {"tty: true\nnetworks: {default: {name: theirs}}", "name"},
              {"networks: [n]\nnetworks: {n: {driver: macvlan}}", "driver"},
              {"tty: true\ninclude: [other.yaml]", "include"}})
    CHECK_FAILS(read_service(folder, keys), "'" + key + "' is refused");
  CHECK_FAILS(read_service(folder, "extra_hosts: ['h:host-gateway']"), "it leads to the host");
  CHECK_FAILS(read_service(folder, "build: https://example.invalid/a.git"), "a context that is a URL");

  CHECK(read_service(folder, "user: root", {.root = true}).user == "root");
  CHECK(read_service(folder, "cap_add: [sys_ptrace, CHOWN]", {.cap_add = {"SYS_PTRACE"}}).cap_add.size() ==
        2);
  CHECK(
      read_service(folder, "volumes: ['v:/v']\nvolumes: {v: {name: theirs}}", {.trusted_keys = {"external"}})
          .mounts.at(0)
          .source == "theirs");
  CHECK_NOTHROW(read_service(folder, "networks: [n]\nnetworks: {n: {external: true}}", {.network = "n"}));
  CHECK_NOTHROW(read_service(folder, "privileged: true", {.skipped_keys = {"privileged"}}));
}

TEST_CASE("a project's files read no variable of the host, and no hidden secret") {
  const ProjectFolder folder{{{".env", "export KEY=secret\n"},
                              {"prod.env", "A=$KEY\n"},
                              {"plain.conf", "PATH\nB=$PATH\n"},
                              {"Dockerfile", ""}}};
  CHECK(read_service(folder, "environment: [PATH, A=$PATH]\n    env_file: plain.conf").env ==
        Environment{{"A", ""}, {"B", ""}});
  CHECK(read_devcontainer(folder, R"("containerEnv": {"A": "${localEnv:PATH}"}, "runArgs": ["-e", "PATH"])")
            .env == Environment{{"A", ""}});
  for (const auto* keys : {"environment: [KEY]", "command: '${KEY:-a}'", "build: {args: [KEY]}",
                           "secrets: [s]\nsecrets: {s: {environment: KEY}}"})
    CHECK_THAT(failure_of([&] { read_service(folder, keys); }),
               Has("KEY is set in .env, which is hidden") && !Has("=secret"));
  for (const auto* keys : {"env_file: prod.env", "volumes: ['./.env:/e:ro']",
                           "build: {secrets: [s]}\nsecrets: {s: {file: .env}}",
                           "configs: [c]\nconfigs: {c: {file: .env}}", "build: {dockerfile: .env}"})
    CHECK_FAILS(read_service(folder, keys), "is hidden, as a secret");
  CHECK(read_service(folder, "env_file: prod.env", {.show_secrets = {"*.env"}}).env.at("A") == "secret");
  CHECK(read_service(folder, "environment: [KEY]", {.variables = {{"KEY", "given"}}}).env.at("KEY") ==
        "given");
  CHECK(read_service(folder, "environment: [KEY]", {.skipped_keys = {".env"}}).env.empty());
  output_of({"sh", "-c", R"(cd "$0" && git init -q && git add .env)", folder.path});
  CHECK(read_service(folder, "environment: [KEY]").env.at("KEY") == "secret");
}

TEST_CASE("each way from a devcontainer.json to the host is refused") {
  const ProjectFolder folder;
  const auto mark = folder.rig.scratch / "ran";
  const auto command = R"("initializeCommand": ["touch", ")" + mark.string() + "\"]";
  for (const auto& [keys, told] :
       Labels{{command, "'initializeCommand' is refused"},
              {R"("privileged": true)", "'privileged' is refused"},
              {R"("capAdd": ["SYS_ADMIN"])", "'capAdd' is refused"},
              {R"("securityOpt": ["seccomp=unconfined"])", "'securityOpt' is refused"},
              {R"("remoteUser": "root")", "'remoteUser' is refused"},
              {R"("containerUser": "0")", "'containerUser' is refused"},
              {R"("runArgs": ["--privileged"])", "'privileged' is refused"},
              {R"("runArgs": ["--network=host"])", "'network' is refused"},
              {R"("runArgs": ["--userns", "host"])", "'userns' is refused"},
              {R"("runArgs": ["-v", "/:/host"])", "v: the host path '/' leads out"},
              {R"("build": {"options": ["--network=host"]})", "'options' is refused"},
              {R"("build": {"context": "../.."})", "context: the host path '../..' leads out"},
              {R"("mounts": ["source=/var/run/docker.sock,target=/s,type=bind"])", "mounts: the host path"},
              {R"("mounts": [{"source": "${localEnv:HOME}/.ssh", "target": "/s", "type": "bind"}])",
               "mounts: the host path"},
              {R"("mounts": ["type=volume,target=/v,volume-opt=device=/"])", "'volume-opt' is refused"},
              {R"("workspaceMount": "source=/,target=/w,type=bind")", "workspaceMount: the host path"},
              {R"("dockerComposeFile": "../../a.yaml", "service": "a")", "dockerComposeFile: the host path"},
              {R"("features": {"../../feature": {}})", "../../feature: the host path"}})
    CHECK_FAILS(read_devcontainer(folder, keys), "devcontainer.json:3: " + told);
  CHECK(!exists(mark));
  read_devcontainer(folder, command, {.trusted_keys = {"initializeCommand"}});
  CHECK(exists(mark));

  folder.write(".devcontainer/dind/devcontainer-feature.json", "{\n\"privileged\": true}");
  folder.write(".devcontainer/dind/install.sh", "");
  CHECK_FAILS(read_devcontainer(folder, R"("features": {"./dind": {}})"),
              "dind/devcontainer-feature.json:2: 'privileged' is refused");
}

TEST_CASE("every fault of a project's files comes at once, with its file and line") {
  const ProjectFolder folder{
      {{"compose.yaml",
        "services:\n  main:\n    image: a\n    pid: host\n    cpus: abc\n  db:\n    imgae: b\n"
        "    ports: [http]\n    depends_on: [absent]\n"},
       {"compose.override.yaml", "services:\n  main:\n    volumes:\n      - /etc:/etc2\n      - v:/v\n"}}};
  CHECK_THAT(failure_of([&] { read_project(folder, {}); }),
             Has("compose.yaml:4: 'pid' is refused") && Has("compose.yaml:5: cpus: 'abc'") &&
                 Has("compose.yaml:7: 'imgae'") && Has("compose.yaml:8: ports: 'http'") &&
                 Has("compose.yaml:6: 'db' depends on 'absent'") &&
                 Has("compose.override.yaml:4: volumes: the host path") &&
                 Has("compose.override.yaml:5: volumes: 'v' is not declared"));
  fs::remove(folder.path / "compose.override.yaml");
  CHECK_FAILS(read_devcontainer(folder, R"("name": "a" "remoteUser": "b")"),
              "devcontainer.json:3: this is not JSON");
  CHECK_FAILS(read_service(folder, "extends: main"), "'extends' goes in a circle");
  CHECK_FAILS(read_service(folder, "tty: true\n  db: {image: b}", {.service = "web"}), "one of: main, db");
  CHECK_FAILS(read_service(folder, "ports: ['1000-9000']"), "over 256 ports");
}

TEST_CASE("a project's files read the same however they were saved") {
  const ProjectFolder folder;
  for (const auto& text : ways_to_save(
           "// a\n{\n\t\"image\": \"a\", // b\n\t\"containerEnv\": {\"A\": \"//\\ud83d\\ude80,]\",},\n}\n")) {
    folder.write(".devcontainer.json", text);
    CHECK(read_project(folder, {.devcontainer = folder.path}).front().env.at("A") == "//\U0001F680,]");
  }
  for (const auto& text :
       ways_to_save("services:\n  main:\n    image: a\n    command: >\n      b\n      c\n")) {
    folder.write("compose.yaml", text);
    CHECK(read_project(folder, {}).front().command == Words{"b", "c"});
  }
}

TEST_CASE("a Dockerfile's images are found, but not its stages nor the text of a heredoc") {
  const auto found = workspace::read_dockerfile(
      "# syntax=front:1\nARG BASE=one\nARG TAG=1\nFROM ${BASE}:$TAG AS Build\nRUN --mount=type=bind,from=two "
      "\\\n  cat <<EOF\nFROM none\nEOF\n"
      "FROM build\nCOPY --from=0 a b\nCOPY --from=three --link a b\nFROM scratch\n",
      "Dockerfile", {{"TAG", "2"}});
  const auto listed = [](const auto& mentions) {
    std::string text;
    for (const auto& one : mentions) text += std::to_string(one.line) + ":" + one.text + ";";
    return text;
  };
  CHECK(listed(found.images) == "4:one:2;5:two;11:three;");
  CHECK(listed(found.features) == "5:RUN --mount;6:a heredoc;11:COPY --link;");
  CHECK(found.frontend.text == "front:1");
}

}  // namespace sandboxctl::test
