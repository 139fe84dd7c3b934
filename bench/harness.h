#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <sandboxctl/sandboxctl.h>

#include "programs.h"
#include "report.h"

namespace bench {

struct Trial {
  std::function<void()> work;
  /// A slow one runs only in one of this many rounds.
  int every = 1;
};

/// Times trials, with a scratch folder and a state folder of its own.
class Harness {
 public:
  Harness(std::string tested_image, int wanted_rounds);
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  ~Harness();

  /// Runs the trials once a round, in a new order each time, so that drift and neighbours favour nothing.
  /// A first round warms the caches.
  void interleave(std::vector<Trial> trials);
  void time(const std::string& key, const std::function<void()>& work);
  void add_sample(const std::string& key, double milliseconds);
  [[nodiscard]] Timing operator[](const std::string& key) const;

  /// `sandboxctl start` with these flags, and a first command.
  void time_start(const std::string& key, const Words& flags);
  /// The same in plain Docker.
  void time_plain_start(const std::string& key, const std::string& network);
  /// `line` in the library, 50 times.
  void time_calls(const std::string& key, sandboxctl::Sandbox& box, const std::string& line);

  /// Imports the image into a new store, which this process and its children then use.
  [[nodiscard]] sandboxctl::Manager use_local_engine() const;
  /// With the image, which is never pulled. Its work is discarded.
  [[nodiscard]] sandboxctl::Spec complete(sandboxctl::Spec spec = {}) const;

  const std::string image;
  const int rounds;
  const std::filesystem::path scratch;
  Report report;

 private:
  bool is_warming_ = false;
  std::map<std::string, std::vector<double>> samples_;
};

/// Throws `error_text` unless it holds.
void require(bool holds, const std::string& error_text);
/// A number from the text of /proc/PID/status.
std::uint64_t status_field(const std::string& status, const std::string& name);
/// Runs `work` for each number below `count`, on `threads` threads. It is also given its thread's number.
void in_parallel(int count, int threads, const std::function<void(int number, int thread)>& work);

void measure_commands(Harness& harness);
void measure_workspace(Harness& harness);
void measure_checkpoints(Harness& harness);
void measure_compose(Harness& harness);
void measure_gateway(Harness& harness);
void measure_agent(Harness& harness);
void measure_serve(Harness& harness);
void measure_eval(Harness& harness);
void measure_long_job(Harness& harness);
void measure_kubernetes(Harness& harness);
void measure_local(Harness& harness);
void measure_local_load(Harness& harness);
void measure_load(Harness& harness);
void soak(Harness& harness);

}  // namespace bench
