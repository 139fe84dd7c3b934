#pragma once

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/eval.h>

#include "engine/engine.h"

// A Harbor task, once it is read: defaults are filled in, and variables expanded.
namespace sandboxctl::eval {

namespace fs = std::filesystem;
using Duration = std::chrono::milliseconds;
using Words = std::vector<std::string>;

inline constexpr auto main_service = "main";
inline constexpr auto agent_logs = "/logs/agent";
inline constexpr auto verifier_logs = "/logs/verifier";
inline constexpr auto artifact_logs = "/logs/artifacts";

/// What Harbor gives the entrypoint of `main`.
inline Words idle_command() { return {"sh", "-c", "sleep infinity"}; }

/// A network mode.
struct Reach {
  enum class Mode { open, none, listed };

  Mode mode = Mode::open;
  Words hosts{};

  bool operator==(const Reach&) const = default;
};

/// A reference, or else a build.
struct ImageSource {
  std::string reference{};
  fs::path context{};
  std::string dockerfile = "Dockerfile";
  Environment arguments{};
};

struct Dependency {
  enum class Until { started, healthy, completed };

  std::string service{};
  Until until = Until::started;
};

struct Service {
  enum class Restart { never, on_failure, always };

  std::string name{};
  /// More names that it has on loopback.
  Words aliases{};
  ImageSource image{};
  Environment env{};
  /// Each of these is the image's if it is missing or empty.
  std::optional<Words> entrypoint{}, command{};
  std::string user{}, workdir{};
  std::optional<engine::Healthcheck> healthcheck{};
  bool skips_healthcheck = false;
  Restart restart = Restart::never;

  std::vector<Dependency> depends_on{};
  /// Only those that another service has too, by the task's names for them.
  std::vector<engine::Volume> volumes{};
  /// Where it has volumes of its own, for which folders will do.
  Words folders{};
  std::optional<double> cpus{};
  std::optional<std::uint64_t> memory{}, shm_size{};
};

/// What Harbor calls an environment.
struct Setting {
  /// `main` is the first.
  std::vector<Service> services{};
  /// Is copied into the working folder. May be empty.
  fs::path files{};
  Duration start_timeout{};
  std::optional<std::uint64_t> storage{};
  Reach reach{};
  std::optional<engine::Healthcheck> healthcheck{};
  /// Tells the candidate of the task's MCP servers and skills.
  Environment hints{};
};

struct Phase {
  std::optional<Duration> timeout{};
  std::string user{};
  /// In place of the setting's.
  std::optional<Reach> reach{};
  Environment env{};
};

struct Artifact {
  std::string source{}, destination{}, service = main_service;
  Words exclude{};
};

struct CollectHook {
  std::string command{}, service{}, user{};
  Duration timeout{};
};

struct Step {
  /// Empty for the one step of a task that has none.
  std::string name{};
  std::string instruction{};
  Phase agent{}, verifier{};
  /// Only where the task asks for a separate verifier.
  std::optional<Setting> verifier_setting{};
  /// Each is laid over the last. There are none if the verifier's image holds them.
  std::vector<fs::path> tests{};
  fs::path solution{}, workdir{};
  std::optional<engine::Healthcheck> healthcheck{};
  std::vector<Artifact> artifacts{};
  std::vector<CollectHook> hooks{};
  Rewards min_reward{};
};

struct Task {
  std::string name{};
  fs::path folder{};
  Setting setting{};
  std::vector<Step> steps{};
  /// Otherwise the mean of the steps counts.
  bool takes_final_reward = false;

  [[nodiscard]] bool has_steps() const { return !steps.front().name.empty(); }
};

}  // namespace sandboxctl::eval
