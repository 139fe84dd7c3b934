#pragma once

#include "project/feature.h"

namespace sandboxctl::project {

/// The programs of one set-up command run side by side.
struct SetupCommand {
  std::string name{};
  std::vector<Words> programs{};
};

/// This is what a devcontainer.json asks for beyond its services.
struct Setup {
  /// These run in their order: the first list in a new sandbox, the second whenever its processes have ended,
  /// and the third once more in a new sandbox.
  std::vector<SetupCommand> at_creation{}, at_start{}, at_attachment{};
  /// The agent's variables are read from a shell with these options. An empty text means none.
  std::string probe_options{};
  /// The values may hold `${containerEnv:NAME}`.
  Environment remote_env{};
  Words entrypoints{};
};

/// Gives the devcontainer.json in a folder's usual places, if there is one.
std::optional<fs::path> devcontainer_in(const fs::path& folder);
/// Takes such a file or folder, and gives the file's absolute path. Throws UsageError.
fs::path find_devcontainer(const fs::path& path);
/// Gives the folder that the file is for.
fs::path folder_of_devcontainer(const fs::path& file);

/// Replaces each `${containerEnv:NAME}` in a value.
std::string with_container_variables(const std::string& value, const Environment& env);

/// Reads a devcontainer.json by turning it into Compose's keys, so that one reader and one set of refusals
/// serve both.
class DevContainer {
 public:
  /// If the user trusts the file's `initializeCommand`, this runs it, since it may write the other files.
  DevContainer(Project& project, const fs::path& file, const FeatureSource& source);

  /// Gives the services, with the dev container first, and fills `setup`. Throws all of the project's faults.
  /// Call it again with that service's image, whose metadata then lies below the file's own.
  std::vector<Service> read(Service main, const backend::Image& image = {});

  Setup setup;
  /// The steps of these have the variables that hold when each is installed.
  std::vector<Feature> features;

 private:
  void substitute(Node& tree);
  std::optional<std::string> value_of(const std::string& expression);
  Node base_tree(Service& main);
  std::vector<Node> layers(const backend::Image& image);

  Project& project_;
  fs::path folder_;
  std::string guest_folder_;
  Node config_;
  std::optional<Node> compose_;
};

}  // namespace sandboxctl::project
