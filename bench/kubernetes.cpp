// Starts and commands beside kubectl, and what one sandbox asks of the cluster and of the client.

#include <unistd.h>

#include "harness.h"

namespace bench {
namespace {

constexpr auto kubectl = TOOLS_DIR "/kubernetes/bin/kubectl";

// The pod of the last trial would otherwise still be on its way out during the next.
void await_no_other_pods(const std::string& kept) {
  run({kubectl, "wait", "--for=delete", "pods", "--field-selector", "metadata.name!=" + kept});
}

void time_kubectl_start(Harness& harness) {
  harness.time("kubectl", [&] {
    run({kubectl, "run", "plain", "--image", harness.image, "--image-pull-policy", "Never", "--restart",
         "Never", "--", "sleep", "600"});
    run({kubectl, "wait", "--for=condition=Ready", "pod/plain"});
    run({kubectl, "exec", "plain", "--", "bash", "-c", "true"});
  });
  run({kubectl, "delete", "pod/plain", "--grace-period", "1"});
}

void compare_with_kubectl(Harness& harness) {
  auto box = sandboxctl::Manager{}.start(harness.complete());
  const auto pod = box.info().container_id;
  const auto start = [&](const std::string& key, const Words& flags) {
    return Trial{[&, key, flags] {
      harness.time_start(key, flags);
      await_no_other_pods(pod.substr(pod.find('/') + 1));
    }};
  };
  harness.interleave(
      {{[&] { time_kubectl_start(harness); }},
       start("start", {}),
       start("start none", {"--network", "none"}),
       {[&] { harness.time("exec", [&] { run({kubectl, "exec", pod, "--", "true"}); }); }},
       {[&] { harness.time("cli", [&] { run({CLI_PATH, "shell", box.name(), "-c", "true"}); }); }},
       {[&] { harness.time_calls("library", box, "true"); }}});
  auto& report = harness.report;
  report.heading("sandboxctl", "kubectl");
  report.row("Start to first result", harness["start"], harness["kubectl"], 1.3);
  report.row("The same with `--network none`, which kubectl's pod lacks", harness["start none"],
             harness["kubectl"]);
  report.row("`true`, library", harness["library"], harness["exec"], 1.0 / 50);
  report.row("`true`, command line", harness["cli"], harness["exec"]);
}

struct Footprint {
  double calls, connections, descriptors, threads, kibibytes;
};

double count_of(const std::string& line) { return std::stod(run({"sh", "-c", line + " | wc -l"}).output); }

// The cluster's audit log has a line for each call.
Footprint footprint() {
  const auto own = "/proc/" + std::to_string(::getpid());
  const auto status = run({"cat", own + "/status"}).output;
  return {count_of(R"sh(cat "$(dirname "$KUBECONFIG")/audit.log")sh"),
          count_of("ss -Htp dport = 6443 | grep -F pid=" + std::to_string(::getpid()) + ","),
          count_of("ls " + own + "/fd"), static_cast<double>(status_field(status, "Threads")),
          static_cast<double>(status_field(status, "VmRSS"))};
}

void count_per_sandbox(Harness& harness) {
  constexpr int count = 20;
  const sandboxctl::Manager manager;
  std::vector<sandboxctl::Sandbox> boxes;
  const auto add = [&](const std::string& network) {
    require(boxes.emplace_back(manager.start(harness.complete({.network = network}))).shell("true").ok(),
            "true failed");
  };
  // The first ones also fill the allocator's arenas, which do not grow with the number.
  for (int number = 0; number < count; ++number) add("open");
  const auto before = footprint();
  for (int number = 0; number < count; ++number) add("open");
  const auto started = footprint();
  for (auto& box : boxes) harness.time_calls("more", box, "true");
  const auto used = footprint();
  add("none");
  const auto isolated = footprint();
  for (int number = 0; number < count; ++number) boxes.pop_back();

  auto& report = harness.report;
  report.plain_row("API calls to start a sandbox and run a command", (started.calls - before.calls) / count);
  report.plain_row("The same with `--network none`", isolated.calls - used.calls);
  report.plain_row("API calls for 50 more commands", (used.calls - started.calls) / (2 * count));
  report.plain_row("API calls to stop it", (footprint().calls - isolated.calls) / count);
  report.plain_row("Connections that it holds", (used.connections - before.connections) / count);
  report.plain_row("Descriptors in the client", (used.descriptors - before.descriptors) / count);
  report.plain_row("Threads in the client", (used.threads - before.threads) / count);
  report.plain_row("Memory in the client", (used.kibibytes - before.kibibytes) / count, " KiB");
}

}  // namespace

void measure_kubernetes(Harness& harness) {
  compare_with_kubectl(harness);
  count_per_sandbox(harness);
}

}  // namespace bench
