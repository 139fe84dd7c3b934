#include <csignal>

#include "backend/docker/docker_backend.h"
#include "base/deadline.h"
#include "support/caller.h"
#include "support/servers.h"

namespace sandboxctl::test {
namespace {

void check_tracked_mount(const Caller& user, const std::string& mode) {
  INFO(mode);
  user.on_host("rm -rf ./*; mkdir folder; echo old | tee folder/inner gone file");
  if (mode == "cow") user.on_host("echo old | tee ignored .env; echo ignored >.gitignore");
  const auto* const hides_secret =
      "the agent does not get secrets: .env; --show-secret PATTERN gives one to the agent\n";
  CHECK(user.start(mode) == (mode == "cow" ? hides_secret : ""));
  if (mode == "cow") CHECK(user.as_agent("cat ignored .env; :") == "old\n");
  CHECK(user.as_agent("grep -c '^overlay /workspace ' /proc/mounts; :") ==
        (mode == "cow" && user.uid == 0 ? "1\n" : "0\n"));
  user.as_agent("echo new >>file; rm -r gone folder; mkdir folder; echo new >folder/other; ln -s file link");
  CHECK(user.on_host("cat file") == "old\n");
  user.must("apply");
  if (mode == "cow") user.on_host("rm .env");
  CHECK(differences(host_tree(user.work), agent_tree(user)).empty());
  user.on_host("rm -f ignored .gitignore");
  CHECK(user.on_host("echo * folder/*") == "file folder link folder/other\n");
  user.must("stop");
}

void check_live_mounts(const Caller& user) {
  user.start("rw", bare, {"--route", "tunnel"});
  CHECK(user.as_agent("id -un; touch made") == "agent\n");
  CHECK(user.on_host("stat -c %u made") == std::to_string(user.uid) + "\n");
  user.must("stop");

  user.start("ro", distroless);
  CHECK(user.as_agent("ls made; whoami") == "made\nagent\n");
  CHECK_THAT(user.call("exec", {"--user", "root", "--", "touch", "other"}).err, Has("Read-only"));
  user.must("stop");
}

}  // namespace

TEST_CASE("Podman starts sandboxes and mounts in every mode, as root and rootless") {
  const uid_t uid = GENERATE(0U, guest_account);
  INFO("uid " << uid);
  const Rig rig;
  const Podman podman{rig, uid, {bare, distroless}};
  Caller user{rig, uid, "odd, \"name\": é"};
  user.env = {"DOCKER_HOST=" + podman.url};
  const auto containers = [&] { return podman.docker({"ps", "--all", "--quiet"}); };
  const auto volumes = [&] { return podman.docker({"volume", "ls", "--quiet"}); };

  const auto start = user.cli(Words{"start"} + rig.spec_flags());
  output_of(start);
  CHECK_THAT(run(start).err, Has("the name is in use"));
  auto box = Manager{{.engine = podman.url, .state_dir = rig.state}}.attach(rig.name);
  CHECK(box.info().route == Route::socket);
  user.must("stop");

  for (const auto* mode : {"cow", "copy"}) check_tracked_mount(user, mode);
  check_live_mounts(user);

  const auto pool = output_of(user.cli(Words{"pool", "fill", "-n", "1"} + rig.spec_flags()));
  CHECK_THAT(user.start("ro", bare, {"-v"}), Has("create: "));
  CHECK_THAT(run(start).err, Has("at step 'rename': the name is in use"));
  user.must("stop");
  CHECK_THAT(run(start + Words{"-v"}).err, Has("claim: ") && !Has("create: "));
  CHECK(user.as_agent("id -un") == "agent\n");
  user.must("stop");
  output_of(user.cli({"pool", "drain", pool}));

  const auto prepared = output_of(user.cli(Words{"prepare"} + rig.spec_flags()));
  CHECK_THAT(podman.docker({"image", "inspect", prepared}),
             !Has("token_sha256") && !Has("/opt/sandboxctl/server"));
  for (const auto* mount : {".:cow", ".:copy"}) {
    Program owner{user.cli(Words{"run", "--mount", mount, "-c", "echo ready; sleep 300"} + rig.spec_flags())};
    owner.expect("ready");
    CHECK_FALSE(volumes().empty());
    owner.signal(SIGKILL);
    CHECK(poll_until(Deadline{5s}, [&] { return containers().empty(); }));
  }
  CHECK_THAT(output_of(user.cli({"gc", "--images"})), Has(prepared));

  CHECK((containers() + volumes()).empty());
  CHECK(rig.leftovers().empty());
}

// Only files that start no network: Podman would set one up in the machine's firewall.
TEST_CASE("the tests of starts, shells and mounts pass on Podman as they are, as root and rootless",
          "[lab]") {
  const uid_t uid = GENERATE(0U, guest_account);
  INFO("uid " << uid);
  const Rig rig;
  const Podman podman{rig, uid, {bare, debian, devcontainer, tiny, busybox, musl, distroless}};
  // The build folder may be closed to other users.
  for (const auto* program : {"sandboxctl", "sandboxctl-service", "sandboxctl_tests"})
    fs::copy(beside_tests(program), rig.scratch);
  fs::copy(SOURCE_DIR "/tests/cases", rig.scratch / "cases");
  const auto program =
      (uid == 0 ? Words{} : as_guest_account(rig)) + Words{"env", "HOME=" + podman.folder.string(),
                                                           "SHELL_CASES=" + (rig.scratch / "cases").string(),
                                                           rig.scratch / "sandboxctl_tests"};
  for (const std::string tests :
       {"[#conformance_test]", "the main job*", "*detached late*", "[#process_test]", "[#terminal_test]",
        "[#mount_test]", "[#workspace_test]", "[#lost_work_test]"}) {
    check_tests_pass(podman.url, (uid == 0 ? "" : "~[root]") + tests, program);
  }
  if (uid == 0) return;
  for (const std::string tests :
       {"[#saved_work_test]", "[#rename_test]", "[#merge_files_test]", "[#git_work_test]*merge*"})
    check_tests_pass(podman.url, "~[root]" + tests, program);
}

// It is created and never started, for the same reason.
TEST_CASE("Podman is told a sandbox's limits, ports and network") {
  const Rig rig;
  const Podman podman{rig, 0, {tiny}};
  const auto created = std::dynamic_pointer_cast<backend::docker::DockerBackend>(raw_backend(podman.url))
                           ->create({.name = rig.name,
                                     .image = tiny,
                                     .entrypoint = {"true"},
                                     .network = "open",
                                     .ports = {{.guest = 80, .local = 8080}},
                                     .cpus = 1.5,
                                     .memory = 64 * MiB,
                                     .shm_size = 8 * MiB,
                                     .pids = 99,
                                     .cap_add = {"SYS_PTRACE"}});
  const auto* fields =
      "{{with .HostConfig}}{{.NetworkMode}} {{.PortBindings}} {{.NanoCpus}} {{.Memory}} {{.MemorySwap}} "
      "{{.ShmSize}} {{.PidsLimit}} {{.CapAdd}} {{.SecurityOpt}}{{end}}";
  CHECK(podman.docker({"inspect", "--format", fields, created.id}) ==
        "bridge map[80/tcp:[map[HostIp:127.0.0.1 HostPort:8080]]] 1500000000 67108864 67108864 8388608 99 "
        "[SYS_PTRACE] "
        "[no-new-privileges]");
}

}  // namespace sandboxctl::test
