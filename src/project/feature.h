#pragma once

#include "project/project.h"
#include "provision/installer.h"

namespace sandboxctl::project {

/// This is a Dev Container Feature, with the options that were chosen for it.
struct Feature {
  /// The id has no version.
  std::string id{};
  Node metadata{};
  provision::InstallStep step{};
};

struct FeatureSource {
  /// Downloads are kept in this folder.
  fs::path cache{};
  EventHandler emit{};
  std::stop_token stop{};
};

/// Reads or fetches the features that a devcontainer.json names, with those that they depend on, and gives
/// them in the order of their installation. Faults are noted in the project.
std::vector<Feature> gather_features(Project& project, const Node& config, const FeatureSource& source);

}  // namespace sandboxctl::project
