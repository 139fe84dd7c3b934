// Starts and commands, beside plain Docker, Microbots and SWE-ReX.

#include <sstream>
#include <thread>

#include "harness.h"

namespace bench {
namespace {

using namespace sandboxctl;

// The tool gives the prepared image a key of its own, and the label the pool, so that other starts find
// neither.
constexpr auto tool = SOURCE_DIR "/bench/tool.yaml";
constexpr auto pool_label = "pooled=yes";

void add_starts(Harness& harness, std::vector<Trial>& trials) {
  trials.insert(trials.end(),
                {{[&] { harness.time_plain_start("plain", "bridge"); }},
                 {[&] { harness.time_plain_start("plain none", "none"); }},
                 {[&] { harness.time_start("start", {}); }},
                 {[&] { harness.time_start("start open", {"--network", "open"}); }},
                 {[&] { harness.time_start("start none", {"--network", "none"}); }},
                 {[&] { harness.time_start("prepared", {"--tool", tool}); }},
                 {[&] { harness.time_start("prepared none", {"--tool", tool, "--network", "none"}); }}});
}

// Each trial runs beside the refill that it causes, and waits for its end so that no other trial does.
void add_pooled_starts(Harness& harness, std::vector<Trial>& trials, const Pool& pool) {
  const auto in_library = [&] {
    std::optional<Sandbox> box;
    harness.time("pool library",
                 [&] { require(box.emplace(pool.start()).shell("true").ok(), "true failed"); });
  };
  const std::vector<std::function<void()>> takes{
      in_library, [&] { harness.time_start("pool", {"--label", pool_label}); },
      [&] {
        harness.time_start("pool named", {"--label", pool_label, "--name", harness.scratch.filename()});
      }};
  for (const auto& take : takes) {
    trials.push_back({[take, &pool] {
      take();
      pool.fill();
    }});
  }
}

void add_commands(Harness& harness, std::vector<Trial>& trials, Sandbox& box) {
  const auto container = "sandboxctl-" + box.name();
  const auto stream = [&](const std::string& key, Words argv) {
    argv.insert(argv.end(), {"head", "-c", "256M", "/dev/zero"});
    return Trial{[&harness, key, argv] {
      harness.time(key, [&] { require(run(argv).output_bytes == 256 * MiB, "output was lost"); });
    }};
  };
  trials.insert(
      trials.end(),
      {{[&, container] { harness.time("docker exec", [&] { run({"docker", "exec", container, "true"}); }); }},
       {[&] { harness.time("cli", [&] { run({CLI_PATH, "shell", box.name(), "-c", "true"}); }); }},
       {[&] { harness.time_calls("library", box, "true"); }},
       {[&] { harness.time_calls("library state", box, "A=1"); }},
       stream("docker stream", {"docker", "exec", container}),
       stream("stream", {CLI_PATH, "exec", box.name(), "--"})});
}

// Microbots makes a folder in HOME.
std::string ask_peer(const Harness& harness, const std::string& peer, const std::string& mode,
                     const std::string& image) {
  const std::string script = SOURCE_DIR "/bench/peers.py";
  return run({"env", "HOME=" + harness.scratch.string(), "SWE_REX_LOG_STREAM_LEVEL=ERROR", PEERS_PYTHON,
              script, peer, mode, image})
      .output;
}

Trial peer_trial(Harness& harness, const std::string& peer, const std::string& mode,
                 const std::string& image) {
  const auto work = [=, &harness] {
    std::istringstream lines{ask_peer(harness, peer, mode, image)};
    double milliseconds = 0;
    for (std::string key; std::getline(lines >> milliseconds >> std::ws, key);)
      harness.add_sample(key, milliseconds);
    run({"sync"});
  };
  return {work, 9};
}

void report_against_docker(Harness& harness) {
  auto& report = harness.report;
  const auto plain = harness["plain"];
  const auto exec = harness["docker exec"];
  report.heading("sandboxctl", "Plain Docker");
  report.row("Start to first result, first time on an image", harness["start"], plain, 1.15);
  report.row("The same, against sandboxctl with `--network open`", harness["start"], harness["start open"],
             1.05);
  report.row("The same with `--network none`", harness["start none"], plain, 0.8);
  report.row("The same, against Docker with `--network none` too", harness["start none"],
             harness["plain none"]);
  report.row("Start from a prepared image", harness["prepared"], plain, 0.75);
  report.row("The same with `--network none`", harness["prepared none"], plain, 0.4);
  report.row("Start from a pool, command line", harness["pool"], plain, 0.05);
  report.row("The same with `--name`", harness["pool named"], plain);
  report.row("Start from a pool, library", harness["pool library"], plain, 0.01);
  report.row("`true`, library", harness["library"], exec, 1.0 / 150);
  report.row("`A=1`, library, which also saves the shell's state", harness["library state"], exec);
  report.row("`true`, command line", harness["cli"], exec, 0.25);
  report.row("Streaming 256 MiB", harness["stream"], harness["docker stream"], 1.0 / 3);
}

void report_against_peers(Harness& harness) {
  auto& report = harness.report;
  const auto start = harness["start"];
  report.heading("sandboxctl", "The peer");
  report.row("First start, against Microbots as shipped", start, harness["microbots shipped"], 1.0 / 25);
  report.row("First start, against SWE-ReX as shipped", start, harness["swerex shipped"], 1.0 / 25);
  report.row("Prepared start, against Microbots preinstalled", harness["prepared"],
             harness["microbots preinstalled"]);
  report.row("Prepared start, against SWE-ReX preinstalled", harness["prepared"],
             harness["swerex preinstalled"]);
  report.row("`true` in the library, against Microbots", harness["library"], harness["microbots true"], 0.1);
  report.row("`true` in the library, against SWE-ReX", harness["library"], harness["swerex true"]);
  report.chart("Start to first result (median, with a line to p95; logarithmic)",
               {{"sandboxctl, from a pool, library", harness["pool library"], true},
                {"sandboxctl, from a pool, command line", harness["pool"], true},
                {"sandboxctl, prepared, no network", harness["prepared none"], true},
                {"sandboxctl, prepared", harness["prepared"], true},
                {"sandboxctl, first time on an image", start, true},
                {"docker run, then docker exec", harness["plain"]},
                {"Microbots, server preinstalled", harness["microbots preinstalled"]},
                {"SWE-ReX, server preinstalled", harness["swerex preinstalled"]},
                {"Microbots, on a stock image", harness["microbots shipped"]},
                {"SWE-ReX, on a stock image", harness["swerex shipped"]}});
}

// By the engine's exec, since a call of ours would wake it. Its timers of the last command run out first.
void report_idle_server(Harness& harness, const Sandbox& box) {
  const auto status_after = [&](std::chrono::seconds pause) {
    std::this_thread::sleep_for(pause);
    return run({"docker", "exec", "sandboxctl-" + box.name(), "cat", "/proc/1/status"}).output;
  };
  const auto switches = [](const std::string& status) {
    return static_cast<std::int64_t>(status_field(status, "voluntary_ctxt_switches") +
                                     status_field(status, "nonvoluntary_ctxt_switches"));
  };
  const auto before = status_after(std::chrono::seconds{2});
  const auto after = status_after(std::chrono::seconds{30});
  harness.report.memory_row("Idle server, resident memory", status_field(after, "VmRSS") * KiB, 4 * MiB);
  harness.report.count_row("Idle server, wake-ups in 30 s", switches(after) - switches(before), 0);
}

}  // namespace

void measure_commands(Harness& harness) {
  const Manager manager;
  auto box = manager.start(harness.complete());
  Words images{manager.prepare(harness.complete({.tools = {load_tool(tool)}}))};
  const auto pool = manager.pool(harness.complete({.labels = {{"pooled", "yes"}}}), {.program = CLI_PATH});

  std::vector<Trial> trials;
  add_starts(harness, trials);
  add_pooled_starts(harness, trials, pool);
  add_commands(harness, trials, box);
  for (const auto* peer : {"microbots", "swerex"}) {
    images.push_back(ask_peer(harness, peer, "build", harness.image));
    trials.push_back(peer_trial(harness, peer, "shipped", harness.image));
    trials.push_back(peer_trial(harness, peer, "preinstalled", images.back()));
  }
  harness.interleave(trials);
  for (const auto& image : images) run({"docker", "rmi", "--force", image});

  report_against_docker(harness);
  report_idle_server(harness, box);
  report_against_peers(harness);
}

}  // namespace bench
