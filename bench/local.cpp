// Starts on the local engine, beside Docker, Podman, bare crun and bubblewrap.

#include <fstream>
#include <sstream>
#include <thread>

#include "harness.h"

namespace bench {
namespace {

using namespace sandboxctl;

// crun refuses a host with both versions of cgroups, so it runs where the second is hidden.
constexpr auto run_crun = R"(
  [ ! -d /sys/fs/cgroup/unified ] || mount -t tmpfs none /sys/fs/cgroup/unified
  exec crun --root "$0/state" run --bundle "$0" "bench-$$")";

constexpr auto make_bundle = R"(
  mkdir -p "$0/rootfs"
  id=$(docker create "$1" true)
  docker export "$id" | tar -xC "$0/rootfs"
  docker rm "$id"
  cd "$0" && crun spec
  sed -i 's/"terminal": true/"terminal": false/; s/"sh"/"bash", "-c", "true"/' config.json)";

constexpr auto time_in_python = R"(
import sys, time, sandboxctl
for _ in range(4):
    began = time.perf_counter()
    with sandboxctl.Sandbox(image=sys.argv[1], network="none", pull="never") as box:
        assert box.shell("true").ok
        print((time.perf_counter() - began) * 1000)
)";

// Podman has a store of its own, and settings that need neither systemd nor CAP_SYS_RESOURCE.
Words podman_command(const Harness& harness) {
  const auto folder = harness.scratch / "podman";
  create_directory(folder);
  std::ofstream{folder / "containers.conf"}
      << "[containers]\ndefault_ulimits = ['nofile=4096:4096', 'nproc=8192:8192']\n"
         "[engine]\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'\n"
         "runtime = 'runc'\n";
  return {"unshare",
          "--mount",
          "env",
          "CONTAINERS_CONF=" + (folder / "containers.conf").string(),
          "podman",
          "--root",
          folder / "store",
          "--runroot",
          folder / "run",
          "--tmpdir",
          folder / "tmp",
          "--network-config-dir",
          folder / "net"};
}

Trial whole_run(Harness& harness, const std::string& key, Words argv, const Words& more = {}) {
  argv.insert(argv.end(), more.begin(), more.end());
  return {[&harness, key, argv] { harness.time(key, [&] { run(argv); }); }};
}

void add_peers(Harness& harness, std::vector<Trial>& trials) {
  const auto& image = harness.image;
  const auto bundle = harness.scratch / "bundle";
  run({"bash", "-eo", "pipefail", "-c", make_bundle, bundle, image});
  auto podman = podman_command(harness);
  Words load{"bash", "-c", R"(docker save "$0" | "$@" load --quiet)", image};
  load.insert(load.end(), podman.begin(), podman.end());
  run(load);
  trials.insert(trials.end(),
                {{[&] { harness.time_plain_start("plain", "bridge"); }},
                 {[&] { harness.time_plain_start("plain none", "none"); }},
                 whole_run(harness, "docker run",
                           {"docker", "run", "--rm", "--pull", "never", image, "bash", "-c", "true"}),
                 whole_run(harness, "podman run", podman,
                           {"run", "--rm", "--network", "none", image, "bash", "-c", "true"}),
                 whole_run(harness, "crun", {"unshare", "--mount", "sh", "-c", run_crun, bundle}),
                 whole_run(harness, "bubblewrap",
                           {"bwrap", "--unshare-all", "--bind", bundle / "rootfs", "/", "--proc", "/proc",
                            "--dev", "/dev", "bash", "-c", "true"})});
}

void add_local_starts(Harness& harness, std::vector<Trial>& trials, const Manager& manager) {
  const auto in_library = [&](const std::string& key, const Spec& spec) {
    return Trial{[&harness, &manager, key, spec = harness.complete(spec)] {
      std::optional<Sandbox> box;
      harness.time(key, [&] { require(box.emplace(manager.start(spec)).shell("true").ok(), "true failed"); });
    }};
  };
  // The first start of a process also loads what later ones find loaded.
  const auto in_python = [&] {
    std::istringstream lines{
        run({TOOLS_DIR "/bench-python/bin/python", "-c", time_in_python, harness.image}).output};
    double milliseconds = 0;
    for (lines >> milliseconds; lines >> milliseconds;) harness.add_sample("python", milliseconds);
  };
  const Words cli{CLI_PATH, "run", "--pull", "never", "--image", harness.image, "-c", "true"};
  trials.insert(trials.end(), {in_library("none", {.network = "none"}),
                               in_library("public", {}),
                               in_library("runc", {.network = "none", .runtime = "runc"}),
                               {in_python, 3},
                               whole_run(harness, "run none", cli, {"--network", "none"}),
                               whole_run(harness, "run public", cli)});
}

}  // namespace

void measure_local(Harness& harness) {
  const auto manager = harness.use_local_engine();
  std::vector<Trial> trials;
  add_peers(harness, trials);
  add_local_starts(harness, trials, manager);
  // Docker and Podman go on tidying after they have returned, which would be counted against the next trial.
  for (auto& trial : trials) {
    trial.work = [work = trial.work] {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
      work();
    };
  }
  harness.interleave(trials);

  auto& report = harness.report;
  const auto plain = harness["plain"];
  report.heading("The local engine", "Plain Docker");
  report.row("Start to first result, library, `--network none`", harness["none"], plain, 1.0 / 12);
  report.row("The same, against Docker with `--network none` too", harness["none"], harness["plain none"]);
  report.row("The same with `--network public`", harness["public"], plain, 1.0 / 8);
  report.row("The same with `--network none` and runc", harness["runc"], plain);
  report.row("The same with `--network none`, from Python", harness["python"], plain);
  report.heading("This", "`docker run --rm`");
  const auto docker = harness["docker run"];
  report.row("A whole `sandboxctl run -c true`, `--network none`", harness["run none"], docker, 0.1);
  report.row("The same with `--network public`", harness["run public"], docker, 0.1);
  report.row("Bare `crun run`, with no seccomp filter or overlay", harness["crun"], docker);
  report.row("bubblewrap, with no seccomp filter, overlay or cgroup", harness["bubblewrap"], docker);
  report.row("`podman run --rm --network none`", harness["podman run"], docker);
}

}  // namespace bench
