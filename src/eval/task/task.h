#pragma once

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/eval.h>

#include "group/service_container.h"

// These types hold a Harbor task once it is read. Defaults are filled in, and variables are expanded.
namespace sandboxctl::eval {

namespace fs = std::filesystem;
using group::Duration;
using group::main_service;
using group::Words;

/// A `main` with this command and no entrypoint needs no process.
inline Words idle_command() { return {"sh", "-c", "sleep infinity"}; }

inline constexpr auto agent_logs = "/logs/agent";
inline constexpr auto verifier_logs = "/logs/verifier";
inline constexpr auto artifact_logs = "/logs/artifacts";

struct NetworkMode {
  enum class Kind { open, none, listed };

  Kind kind = Kind::open;
  Words hosts{};

  bool operator==(const NetworkMode&) const = default;
};

struct TaskEnvironment {
  /// The first service is `main`.
  std::vector<project::Service> services{};
  /// This folder, if there is one, is copied into the working folder.
  fs::path files{};
  Duration start_timeout{};
  std::optional<std::uint64_t> storage{};
  NetworkMode network_mode{};
  std::optional<backend::Healthcheck> healthcheck{};
  /// These variables tell the candidate of the task's MCP servers and skills.
  Environment hints{};
};

struct Phase {
  std::optional<Duration> timeout{};
  std::string user{};
  /// This replaces the environment's mode.
  std::optional<NetworkMode> network_mode{};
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
  /// The name is empty for the one step of a task that has none.
  std::string name{};
  std::string instruction{};
  Phase agent{}, verifier{};
  /// This is set only where the task asks for a separate verifier.
  std::optional<TaskEnvironment> verifier_environment{};
  /// Each folder is copied over the previous one. The list is empty if the verifier's image holds the tests.
  std::vector<fs::path> tests{};
  fs::path solution{}, workdir{};
  std::optional<backend::Healthcheck> healthcheck{};
  std::vector<Artifact> artifacts{};
  std::vector<CollectHook> hooks{};
  Rewards min_reward{};
};

struct Task {
  std::string name{};
  fs::path folder{};
  TaskEnvironment environment{};
  std::vector<Step> steps{};
  /// If this is set, the last step's reward counts. Otherwise the mean of the steps counts.
  bool takes_final_reward = false;

  [[nodiscard]] bool has_steps() const { return !steps.front().name.empty(); }
};

}  // namespace sandboxctl::eval
