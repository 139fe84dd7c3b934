// Prints a part of docs/performance.md. bench/run.sh has the usage.

#include <iostream>

#include "harness.h"

namespace {

struct Part {
  void (*measure)(bench::Harness&);
  int rounds;
};

}  // namespace

int main(int argc, char** argv) try {
  const bench::Words words{argv + 1, argv + argc};
  const std::map<std::string, Part> parts{{"commands", {bench::measure_commands, 45}},
                                          {"local", {bench::measure_local, 45}},
                                          {"local-load", {bench::measure_local_load, 1000}},
                                          {"checkpoints", {bench::measure_checkpoints, 27}},
                                          {"workspace", {bench::measure_workspace, 27}},
                                          {"compose", {bench::measure_compose, 15}},
                                          {"gateway", {bench::measure_gateway, 27}},
                                          {"agent", {bench::measure_agent, 27}},
                                          {"serve", {bench::measure_serve, 27}},
                                          {"eval", {bench::measure_eval, 3}},
                                          {"eval-load", {bench::measure_long_job, 10000}},
                                          {"kubernetes", {bench::measure_kubernetes, 27}},
                                          {"load", {bench::measure_load, 200}},
                                          {"soak", {bench::soak, 1000}}};
  const auto part = parts.find(words.empty() ? "" : words[0]);
  bench::require(part != parts.end(),
                 "name one of commands, local, local-load, checkpoints, workspace, compose, gateway, agent, "
                 "serve, eval, "
                 "eval-load, kubernetes, load and soak");
  const int rounds = words.size() > 1 ? std::stoi(words[1]) : part->second.rounds;
  bench::require(rounds > 0, "there must be at least one round");
  bench::Harness harness{words.size() > 2 ? words[2] : "sandboxctl-local/python", rounds};
  part->second.measure(harness);
  std::cout << harness.report.text();
  if (words.size() == 1) harness.report.write_into(SOURCE_DIR "/docs", part->first);
  return harness.report.all_goals_met() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
