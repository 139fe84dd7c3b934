#pragma once

#include "project/devcontainer.h"

namespace sandboxctl::project {

SetupCommand read_setup_command(const Node& node);

/// Writes the keys of a devcontainer.json into a Compose tree. Later layers override earlier ones.
class KeyTranslator {
 public:
  KeyTranslator(Project& project, Node& tree, std::string service, bool has_compose_files);

  /// Takes the metadata of an image or a feature, whose other keys are no concern of ours.
  void add_metadata(const Node& layer);
  /// Takes the file itself, last. `folder` is mounted unless the file has Compose files or a mount of its
  /// own.
  void add_config(const Node& config, const fs::path& folder, const std::string& guest_folder);

  Setup setup;
  bool overrides_command;
  std::optional<Words> run_services;

 private:
  std::vector<Project::Key> shared_keys();
  std::vector<Project::Key> source_keys();
  void set(const std::string& key, const Node& value, const std::string& service = {});
  void append(const std::string& key, const Node& item, const std::string& service = {});
  std::function<void(const Node&)> copy_to(const std::string& key);
  std::function<void(const Node&)> command_in(std::vector<SetupCommand>& list);
  void add_mount(const Node& mount);
  void add_forwarded_port(const Node& port);
  void add_run_arguments(const Node& arguments);
  void add_run_argument(const Node& argument);

  Project& project_;
  Node& tree_;
  std::string service_;
  bool has_compose_files_;
  std::optional<Node> remote_user_;
  std::vector<SetupCommand> at_update_, after_creation_;
};

}  // namespace sandboxctl::project
