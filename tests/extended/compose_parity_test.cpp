// These tests compare sandboxctl with the real Docker Compose, over files that use each key that it takes.

#include <sstream>

#include "base/rollback.h"
#include "base/text.h"
#include "lifecycle/group/loaded_project.h"
#include "support/project_folder.h"

namespace sandboxctl::test {
namespace {

constexpr auto main_file = R"(
x-server: &server {image: IMAGE, command: SERVER}
services:
  main:
    extends: {file: common/base.yaml, service: base}
    env_file: [first.env, {path: second.env}, {path: absent.env, required: false}]
    environment:
      - E=own
      - WHO
      - UNSET
      - FORMS=${GREETING}|$SINGLE|${EMPTY:-a}|${EMPTY-b}|${UNSET:-${WHO}}|${WHO:+c}|${UNSET+d}|$$5|${WHO:?x}
    working_dir: /srv
    hostname: named
    extra_hosts: ["one.test:192.0.2.1", "two.test=192.0.2.2"]
    links: ['db:database']
    networks: [default, back]
    volumes:
      - data:/data:ro
      - ./site:/site:ro
      - {type: tmpfs, target: /long, tmpfs: {size: 1m}}
      - {type: volume, source: fresh, target: /etc/apt, volume: {nocopy: true}}
      - {type: bind, source: ./site/index, target: /index, read_only: true}
    tmpfs: ['/short:size=2m']
    secrets: [key, {source: token, target: renamed}]
    configs: [{source: inline, target: /etc/inline, mode: 0440}]
    shm_size: 32m
    depends_on:
      db: {condition: service_healthy, restart: true}
      seed: {condition: service_completed_successfully}
      cache: {condition: service_started}
  db:
    <<: *server
    environment: {WORD: db, NUMBER: 1.50, SWITCH: True, A: 010, B: '3.10', C: 100.0, D: 1.2.30}
    user: daemon:bin
    container_name: sandboxctl-test-parity-db
    networks: {back: {aliases: [store]}}
    expose: [8000]
    restart: on-failure:3
    healthcheck: {test: "bash -c ': </dev/tcp/127.0.0.1/8000'", interval: 1s, timeout: 1m30s, retries: 9, start_period: 5s}
    deploy: {replicas: 1, resources: {limits: {cpus: '0.5', memory: 64M, pids: 99}}}
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
  seed: {image: IMAGE, entrypoint: 'sh -c "echo ''a  b'' >/data/seed"', volumes: ['data:/data', /anonymous]}
  cache:
    build: {context: image, dockerfile: Dockerfile.app, target: used, args: [WORD=given, WHO]}
    command: SERVER
    environment: [WORD=old, GONE=1]
    ports: ['8000', '127.0.0.1:38417:8001', {target: 8002, published: '38418', protocol: tcp}, 8003-8004]
    platform: linux/amd64
    pull_policy: build
    restart: unless-stopped
    cpus: 1.5
    mem_limit: 1g
    pids_limit: 77
    cap_drop: [ALL]
    cap_add: [KILL]
    tty: true
    stdin_open: true
    labels: {a: b}
    init: true
  beside: {image: IMAGE, command: sleep infinity, network_mode: 'service:db', healthcheck: {disable: true}}
  offline: {image: IMAGE, command: sleep infinity, network_mode: none, profiles: [chosen]}
  unused: {image: absent, profiles: [other]}
  # This one is only read, since its keys need a newer engine, or things of the engine's, or have no effect.
  read:
    profiles: [read]
    build:
      dockerfile_inline: "FROM IMAGE\n"
      secrets: [key, {source: token, target: renamed}]
      no_cache: true
      pull: true
      network: default
      cache_from: [absent]
      tags: [absent]
      labels: [a=b]
    healthcheck: {test: [CMD, 'true'], start_interval: 250ms}
    scale: 1
    networks: {outer: {priority: 1}}
    volumes: ['kept:/kept', {type: bind, source: site, target: /site, bind: {create_host_path: true}}]
    configs: [page]
    depends_on: {db: {condition: service_started, required: false}}
    deploy: {labels: [a=b], resources: {reservations: {cpus: '0.1', memory: 8M}}}
    annotations: {a: b}
    attach: false
    develop: {watch: [{path: site, action: sync, target: /site}]}
    logging: {driver: none}
    mem_reservation: 8M
    stop_grace_period: 1s
    stop_signal: SIGINT
networks: {back: {internal: true, driver: bridge}, outer: {external: true}}
volumes: {data: , fresh: {driver: local}, kept: {external: true}}
secrets: {key: {file: key.txt}, token: {environment: TOKEN}}
configs: {inline: {content: "for ${WHO}\n"}, page: {file: site/index}}
)";

std::map<std::string, std::string> files_of_every_key() {
  return {
      {".env",
       "# A note\nexport WHO=file\nGREETING=\"hello ${WHO}\"\nSINGLE='$WHO' # note\nEMPTY=\nTOKEN=secret\n"},
      {"first.env", "A=first\nB=\"two\\nlines\"\nC=${A}-${WHO}\nD=first\n"},
      {"second.env", "D=second\nE=second\n"},
      {"site/index", "page\n"},
      {"key.txt", "key\n"},
      {"image/Dockerfile.app",
       "FROM IMAGE AS used\nARG WORD WHO\nRUN echo $WORD $WHO >/built\nFROM used\nRUN false\n"},
      {"common/base.env", "BASE_FILE=yes\n"},
      {"common/base.yaml", R"(
services:
  root: {image: IMAGE, environment: {ROOT: "1", A: root}, cap_drop: [CHOWN]}
  base: {extends: root, env_file: base.env, command: [sleep, infinity], volumes: ['.:/common:ro']}
)"},
      {"compose.yaml", main_file},
      {"compose.override.yaml", R"(
services:
  main: {environment: {LATER: "1"}, volumes: ['./site:/common:ro'], cap_drop: [FOWNER]}
  cache: {environment: !override {WORD: cache}, mem_limit: 128m, labels: !reset {}}
)"}};
}

// The probe leaves out what the rules for a sandbox change: its own variables, addresses, NET_RAW and MKNOD.
constexpr auto probe = R"(
  id -u; id -g; pwd; cat /built /data/seed /site/index /index /common/index /run/secrets/* /etc/inline
  for name in A B C D E WHO UNSET FORMS ROOT BASE_FILE LATER WORD NUMBER SWITCH GONE; do echo "$name=${!name-unset}"; done
  ask() { until cat </dev/tcp/$1/8000; do ((SECONDS < 30)) || break; sleep 0.05; done; }
  for host in localhost db store database cache sandboxctl-test-parity-db; do
    if grep -qw $host <<<"localhost $REACHES"; then echo $host $(ask $host); fi
  done
  grep -oE '.*(one|two).test' /etc/hosts | sort | xargs; ls /etc/apt | wc -l; stat -c %a /etc/inline
  [ ! -d /long ] || { hostname; df --output=fstype,size /long /short /dev/shm; }
  for folder in /data /site /long /short; do if touch $folder/new; then echo writes $folder; fi; done
  echo CapEff $((0x$(grep CapEff /proc/self/status | cut -f2) & ~(1 << 13 | 1 << 27))))";

Words compose_command(const ProjectFolder& project) {
  return {"env",
          "-u",
          "DOCKER_CONFIG",
          "DOCKER_BUILDKIT=0",
          std::string{SOURCE_DIR} + "/build/tools/compose/bin/docker-compose",
          "-p",
          project.rig.name,
          "--project-directory",
          project.path,
          "--profile",
          "chosen"};
}

Spec spec_for_parity() {
  return {.network = "none",
          .root = true,
          .discard_work = true,
          .show_secrets = {"*"},
          .service = "main",
          .profiles = {"chosen"}};
}

// Sets are sorted, since Compose gives them in an order of its own.
std::set<std::string> facts_of(const project::Service& service) {
  std::set<std::string> facts;
  const auto add = [&](const auto&... parts) {
    std::ostringstream line;
    ((line << parts << '|'), ...);
    facts.insert(line.str());
  };
  const auto shown = [](const std::optional<Words>& words) {
    return words ? join(*words, "|") : "the image's";
  };
  const auto count = [](const std::optional<project::Duration>& time) { return time.value_or(-1ms).count(); };
  const auto& image = service.image;
  const auto& health = service.health;
  add("image", image.reference, image.context, image.dockerfile, image.target, image.platform);
  add("build", image.dockerfile_text, image.uses_cache, image.pull ? static_cast<int>(*image.pull) : -1);
  add("command", shown(service.entrypoint), shown(service.command), service.user, service.workdir);
  add("health", shown(health.argv), count(health.interval), count(health.timeout), count(health.start_period),
      count(health.start_interval), health.retries.value_or(-1), health.is_disabled);
  add("restart", static_cast<int>(service.restart.when), service.restart.maximum);
  add("limits", service.cpus.value_or(0), service.memory.value_or(0), service.shm_size.value_or(0),
      service.pids.value_or(0), service.forbids_new_privileges, service.has_terminal, service.keeps_stdin);
  add("place", service.network_of, service.is_offline, service.hostname, shown(service.aliases));
  for (const auto& [kind, map] : {std::pair{"env", service.env},
                                  {"argument", image.arguments},
                                  {"secret", image.secrets},
                                  {"host", service.extra_hosts},
                                  {"link", service.links}}) {
    for (const auto& [name, value] : map) add(kind, name, value);
  }
  for (const auto& one : service.depends_on)
    add("needs", one.service, static_cast<int>(one.until), one.is_required);
  for (const auto& one : service.networks) add("network", one.network, shown(one.aliases), one.is_internal);
  for (const auto& one : service.ports) add("port", one.guest, one.local);
  for (const auto& one : service.cap_add) add("cap_add", one);
  for (const auto& one : service.cap_drop) add("cap_drop", one);
  for (const auto& one : service.mounts) {
    // Compose writes a size in bytes, and the probe compares the sizes.
    const bool is_tmpfs = one.kind == project::ServiceMount::Kind::tmpfs;
    add("mount", static_cast<int>(one.kind), is_tmpfs ? "" : one.source, one.target, one.read_only,
        one.starts_empty, one.text_mode);
  }
  return facts;
}

Words facts_of(const ProjectFolder& project, const Spec& spec) {
  const Manager::Context context{nullptr, state::StateFolder{project.rig.state},
                                 [](EventLevel, std::string_view) {}};
  Words all;
  const lifecycle::LoadedProject loaded{context, spec, project.complete(spec), {}};
  for (const auto& service : loaded.services) {
    for (const auto& fact : facts_of(service)) all.push_back(service.name + ": " + fact);
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace

TEST_CASE("what is read from Compose files equals what 'docker compose config' makes of them") {
  const ProjectFolder project{files_of_every_key()};
  // Its output is one file of long forms, with no variable, env_file, extends or profile left to get wrong.
  write_text(project.path / "resolved.yaml",
             output_of(compose_command(project) + Words{"--profile", "read", "config"}));
  auto written = spec_for_parity();
  written.network = "outer";
  written.profiles.emplace_back("read");
  written.trusted_keys = {"external"};
  auto resolved = written;
  resolved.compose = {project.path / "resolved.yaml"};
  // Compose writes out the names that it would give to the volumes and networks.
  resolved.skipped_keys = {"name"};
  const auto ours = facts_of(project, written), theirs = facts_of(project, resolved);
  Words different;
  std::ranges::set_symmetric_difference(ours, theirs, std::back_inserter(different));
  CHECK(different == Words{});
  CHECK(std::ranges::count(ours, "read: secret|renamed|secret|") == 1);
  CHECK(std::ranges::count(ours, "main: env|FORMS|hello file|$WHO|a||file|c||$5|file|") == 1);
}

TEST_CASE("a probe in each service sees what it sees under 'docker compose up'") {
  const ProjectFolder project{files_of_every_key()};
  const auto compose = compose_command(project);
  const Rollback down{[&] {
    run(compose + Words{"down", "--volumes", "--timeout=0"});
    run({"docker", "rmi", project.rig.name + "-cache"});
  }};
  output_of(compose + Words{"up", "--detach"});
  auto box = project.start(spec_for_parity());
  // Only names that must resolve are asked for, since Docker would pass any other to the host's name server.
  for (const auto& [service, reaches] : Labels{{"main", "db store database cache sandboxctl-test-parity-db"},
                                               {"db", "db store"},
                                               {"cache", "cache"},
                                               {"beside", ""},
                                               {"offline", ""}}) {
    INFO(service);
    const Words argv{"env", "REACHES=" + reaches, "bash", "-c", probe};
    const auto theirs = run(compose + Words{"exec", "-T", service} + argv).out;
    CHECK_THAT(theirs, Has("CapEff"));
    CHECK(box.service(service).exec(argv).out == theirs);
  }
}

}  // namespace sandboxctl::test
