#pragma once

#include "project/project.h"

namespace sandboxctl::project {

/// Reads one service of a Compose tree. The mounts and the network each have a source file of their own.
class ServiceReader {
 public:
  /// The agent's own service may not ask for root.
  ServiceReader(Project& project, const Node& tree, const std::set<std::string>& declared_volumes,
                Service& service, bool is_agents)
      : project_(project),
        tree_(tree),
        declared_volumes_(declared_volumes),
        service_(service),
        is_agents_(is_agents) {}

  void read(const Node& node);

 private:
  using Keys = std::vector<Project::Key>;

  Keys command_keys();
  Keys limit_keys();
  Keys mount_keys();
  Keys network_keys();

  void read_build(const Node& node);
  void read_env_file(const Node& node, Environment& env);
  void read_assignments(const Node& node, Environment& env);
  void read_user(const Node& node);
  void read_health(const Node& node);
  void read_dependency(const Node& node);
  void read_deploy(const Node& node);
  void read_added_capability(const Node& node, const std::string& name);

  void read_short_volume(const Node& node);
  void read_long_volume(const Node& node);
  void add_volume(const Node& node, ServiceMount mount);
  void add_mount(ServiceMount mount);
  void read_file_mount(const Node& node, const std::string& section);
  /// Gives a `bind` or a `text` for a secret or a config that the tree declares.
  ServiceMount declared_file(const std::string& section, const std::string& name);

  void read_port(const Node& node);
  void read_network(const Node& node);
  void read_network_mode(const Node& node);
  void read_link(const std::string& text);

  /// Gives a function that reads each item of a list or a map by itself.
  std::function<void(const Node&)> each(Node::Kind kind, std::function<void(const Node&)> read_item);
  /// Gives the declaration of a volume, a network, a secret or a config. Throws if there is none.
  [[nodiscard]] const Node& declared(const std::string& section, const std::string& name) const;

  Project& project_;
  const Node& tree_;
  const std::set<std::string>& declared_volumes_;
  Service& service_;
  bool is_agents_;
};

/// Splits a command as a shell would, without expanding anything.
Words split_words(std::string_view line);

/// These two give a function that stores a key's value.
template <typename Value, typename Parser>
std::function<void(const Node&)> store(Value& value, Parser parse) {
  return [&value, parse](const Node& node) { value = parse(node.scalar()); };
}
inline std::function<void(const Node&)> store(std::string& value) {
  return [&value](const Node& node) { value = node.scalar(); };
}

}  // namespace sandboxctl::project
