#pragma once

#include <sandboxctl/spec.h>

#include "document/yaml.h"

namespace sandboxctl::agent {

/// Says where to find a program that needs no installation.
struct ProgramSource {
  /// This is the program's name on the host's PATH.
  std::string name{};
  /// These two name its maker's package on PyPI.
  std::string package{}, version{};
  /// The program is at `path` below `folder` of the wheel, and needs the rest of that folder.
  std::string folder{}, path{};
  /// This file at the top of such a folder shows that the host's copy is laid out the same.
  std::string marker{};
};

/// This is one way to reach the model.
struct LoginChoice {
  /// This is a policy's `inference`, whose values may name the host's variables.
  std::shared_ptr<const document::YamlNode> inference{};
  /// The choice is for the models whose names start with one of these.
  std::vector<std::string> models{};
  /// The choice is passed over if one of these variables is set.
  std::vector<std::string> unless_set{};
};

/// This is the content of an agent file.
struct Agent {
  std::string name{};
  std::filesystem::path file{};
  std::vector<std::filesystem::path> source_files{};
  /// This is the SHA-256 of the file's text.
  std::string digest{};
  std::optional<ProgramSource> program{};
  std::optional<Tool> installation{};
  Environment env{};
  std::vector<LoginChoice> logins{};
  std::string login_hint{};
  /// This folder counts from the agent's home. It is empty if the agent cannot go on with a conversation.
  std::string conversation{};
  /// This is a script for bash.
  std::string start{};
};

/// Throws UsageError.
Agent parse_agent(std::string_view text, const std::filesystem::path& file);
/// Throws UsageError.
Agent load_agent(const std::string& name_or_file);

/// Gives the script that takes the mode, the prompt, the model, whether to go on, and the agent's arguments.
std::string start_script(const Agent& agent);

}  // namespace sandboxctl::agent
