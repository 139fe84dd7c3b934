#include "harness.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <random>

namespace bench {
namespace {

std::string own_name() { return "bench-" + std::to_string(::getpid()); }

}  // namespace

Harness::Harness(std::string tested_image, int wanted_rounds)
    : image(std::move(tested_image)),
      rounds(wanted_rounds),
      scratch(std::filesystem::temp_directory_path() / ("sandboxctl-" + own_name())) {
  create_directory(scratch);
  ::setenv("SANDBOXCTL_STATE_DIR", (scratch / "state").c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

Harness::~Harness() {
  std::error_code left_for_the_system;
  remove_all(scratch, left_for_the_system);
}

void Harness::interleave(std::vector<Trial> trials) {
  std::mt19937 random{1};  // NOLINT(cert-msc*,bugprone-random-generator-seed): so that a run can be repeated
  for (int round = 0; round <= rounds; ++round) {
    is_warming_ = round == 0;
    std::ranges::shuffle(trials, random);
    for (const auto& trial : trials) {
      if (round % std::min(trial.every, rounds) == 0) trial.work();
    }
  }
}

void Harness::time(const std::string& key, const std::function<void()>& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  add_sample(key,
             std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - began}.count());
}

void Harness::add_sample(const std::string& key, double milliseconds) {
  if (!is_warming_) samples_[key].push_back(milliseconds);
}

Timing Harness::operator[](const std::string& key) const {
  auto values = samples_.at(key);
  std::ranges::sort(values);
  const auto at = [&](double share) {
    return values[std::lround(share * static_cast<double>(values.size() - 1))];
  };
  return {at(0.5), at(0.95)};
}

void Harness::time_start(const std::string& key, const Words& flags) {
  Words start{CLI_PATH, "start", "-q", "--pull", "never", "--image", image};
  start.insert(start.end(), flags.begin(), flags.end());
  std::string name;
  time(key, [&] {
    name = run(start).output;
    run({CLI_PATH, "shell", name, "-c", "true"});
  });
  run({CLI_PATH, "stop", name});
}

void Harness::time_plain_start(const std::string& key, const std::string& network) {
  std::string id;
  time(key, [&] {
    id = run({"docker", "run", "-d", "--pull", "never", "--network", network, image, "sleep", "600"}).output;
    run({"docker", "exec", id, "bash", "-c", "true"});
  });
  run({"docker", "rm", "-fv", id});
}

void Harness::time_calls(const std::string& key, sandboxctl::Sandbox& box, const std::string& line) {
  for (int call = 0; call < 50; ++call) time(key, [&] { require(box.shell(line).ok(), "a command failed"); });
}

sandboxctl::Manager Harness::use_local_engine() const {
  const auto engine = "local://" + (scratch / "store").string();
  ::setenv("SANDBOXCTL_ENGINE", engine.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  run({"bash", "-o", "pipefail", "-c", R"(docker save "$1" | "$0" image import - "$1")", CLI_PATH, image});
  return sandboxctl::Manager{};
}

sandboxctl::Spec Harness::complete(sandboxctl::Spec spec) const {
  spec.image = image;
  spec.pull = sandboxctl::PullPolicy::never;
  spec.discard_work = true;
  return spec;
}

void require(bool holds, const std::string& error_text) {
  if (!holds) throw std::runtime_error{error_text};
}

std::uint64_t status_field(const std::string& status, const std::string& name) {
  return std::stoull(status.substr(status.find("\n" + name + ":") + name.size() + 2));
}

void in_parallel(int count, int threads, const std::function<void(int number, int thread)>& work) {
  std::atomic<int> next = 0;
  std::vector<std::future<void>> workers(threads);
  for (int thread = 0; thread < threads; ++thread) {
    workers[thread] = std::async(std::launch::async, [&, thread] {
      for (int number = next++; number < count; number = next++) work(number, thread);
    });
  }
  for (auto& worker : workers) worker.get();
}

}  // namespace bench
