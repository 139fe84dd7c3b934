#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/sandbox.h>
#include <sandboxctl/spec.h>

namespace sandboxctl {

/// How to run a coding agent, such as Claude Code, inside a sandbox.
struct AgentOptions {
  /// One of builtin_agents(), or the path of an agent file.
  std::string agent{};
  /// With no mount, the current folder is mounted. With no policy, the agent can read the package registries,
  /// unless the network is `none`.
  Spec spec{};
  /// In place of those registries, the agent can reach every public host.
  bool allows_public_hosts = false;
  /// With a prompt the agent runs headless, and otherwise it needs a terminal.
  std::optional<std::string> prompt{};
  /// Empty lets the agent choose.
  std::string model{};
  /// These go to the agent's program as they are.
  std::vector<std::string> arguments{};
  /// Goes on with the EarlierRun.
  bool continues = false;
};

/// What the runs of one agent in one folder have left.
struct EarlierRun {
  /// The latest sandbox that is kept, or the one of Spec::name. Empty if there is none.
  std::string sandbox{};
  bool has_conversation = false;
};

/// An agent that is ready to start in its sandbox. The sandbox outlasts this object, until it is stopped.
class AgentRun {
 public:
  struct State;
  explicit AgentRun(std::unique_ptr<State> state);
  AgentRun(AgentRun&& other) noexcept;
  AgentRun& operator=(AgentRun&& other) noexcept;
  ~AgentRun();

  [[nodiscard]] Sandbox& sandbox() const;
  /// Gives the line for Sandbox::shell that starts the agent.
  [[nodiscard]] const std::string& command() const;
  /// Gives the process to attach to instead, if the agent is in a terminal already.
  [[nodiscard]] std::optional<std::uint64_t> terminal() const;

  /// Ends all the agent's processes. Gives what the host still lacks, such as "3 unapplied changes", or an
  /// empty string.
  std::string finish();
  /// Saves the conversation on the host, for a later run in another sandbox.
  void save_conversation();
  /// Keeps the sandbox for a merge or a later run. Where the engine can bring it back, it no longer runs.
  void keep();

 private:
  std::unique_ptr<State> state_;
};

/// Gives the names, sorted.
std::vector<std::string> builtin_agents();

}  // namespace sandboxctl
