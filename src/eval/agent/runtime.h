#pragma once

#include "eval/agent/agent.h"

namespace sandboxctl::eval {

/// A runtime's files are below this folder of a container.
inline constexpr auto runtime_folder = "/opt/agents";
/// This Python runs in any image. It also finds the packages in `runtime_packages`.
inline constexpr auto runtime_python = "/opt/agents/runtime/bin/python3";
inline constexpr auto runtime_packages = "/opt/agents/packages";

struct RuntimeRecipe {
  /// Messages call it this.
  std::string name{};
  /// This stands for all that `install` does.
  std::string key{};
  /// It leaves the runtime below `runtime_folder`, in a container with no mount and no secret.
  std::function<void(group::ServiceContainer&)> install{};
  /// It may run code that a bridge's caller has chosen.
  bool is_callers = false;
  /// The image's Python becomes part of the runtime, if there is one.
  bool takes_python = true;
};

/// A runtime is the files that an agent brings into any task's container.
class Runtime {
 public:
  explicit Runtime(const AgentSettings& settings) : settings_(settings) {}
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// Adds what the recipe installs, from the user's cache if it was installed before.
  void add(const RuntimeRecipe& recipe, const std::stop_token& stop);
  void add(Mount program);

  /// Gives none if the engine cannot see this machine's files.
  [[nodiscard]] std::vector<Mount> mounts() const;
  /// Copies in what `mounts` has left out.
  void complete(group::ServiceContainer& container) const;
  /// Copies all of it into a container that has started without `mounts`.
  void copy_to(group::ServiceContainer& container) const;

 private:
  AgentSettings settings_;
  std::vector<Mount> parts_;
  /// This one is not for the cache.
  fs::path own_folder_;
};

/// Runs a line of an installation as root, and throws install_failed with its output if it fails.
void run_install_line(group::ServiceContainer& builder, const std::string& line);

}  // namespace sandboxctl::eval
