#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <sandboxctl/distribution.h>
#include <sandboxctl/event.h>
#include <sandboxctl/tool.h>

#include "client/client.h"

namespace sandboxctl::provision {

/// Throws UsageError for a name that a package manager could mistake for an option, a file or a removal.
void check_package_name(const std::string& name);

/// Gives this process's values of the variables that a tool asks for. It warns of each that is not set.
Environment variables_for(const Tool& tool, const EventHandler& emit);

/// A step runs as root when an image is prepared, in a folder that holds its files.
struct InstallStep {
  struct File {
    std::string path{}, content{};
    bool is_executable = false;
  };

  std::string name{};
  std::vector<File> files{};
  Environment env{};
  /// This is a line for bash.
  std::string script{};
  bool needs_network = false;

  [[nodiscard]] std::string digest() const;
};

/// Gives the step that makes the agent one of the image's users, by name. Throws UsageError.
InstallStep adoption_of(const std::string& user);

/// Puts packages and tools into a running sandbox. A command that fails throws install_failed, with its text
/// and its output.
class Installer {
 public:
  /// `env` applies only to the commands that run as root.
  Installer(client::Client& client, EventHandler emit, std::stop_token stop, Environment env = {});

  [[nodiscard]] bool has_program(const std::string& name) const;
  /// Installs the packages that are missing, the tools' too, then installs and verifies each tool.
  void install(std::vector<std::string> packages, const std::vector<Tool>& tools) const;
  void install(const InstallStep& step) const;
  /// Writes the tool's files, and runs its setup commands.
  void set_up(const Tool& tool, gid_t agent_group) const;
  void uninstall(const Tool& tool) const;

 private:
  [[nodiscard]] std::vector<std::string> lineage() const;
  [[nodiscard]] std::vector<std::string> choose(const PerDistribution& lists) const;
  void require_support(const Tool& tool) const;
  void manage_packages(const std::string& action, const std::vector<std::string>& packages) const;
  void run_as_root(const std::string& shown, std::vector<std::string> argv) const;
  void run_as_agent(const std::string& line, const std::string& session) const;
  void run(const std::string& shown, wire::CommandRequest request) const;

  client::Client& client_;
  EventHandler emit_;
  std::stop_token stop_;
  Environment env_;
  Distribution distribution_;
};

}  // namespace sandboxctl::provision
