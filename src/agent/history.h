#pragma once

#include "lifecycle/context.h"

namespace sandboxctl::agent {

/// This describes the sandbox of a run.
struct RunNote {
  std::string sandbox{}, instance{};
  /// These are digests of what the user asked for, and of the way to the model.
  std::string settings{}, login{};
};

/// The history is what one agent's runs in one folder have left in the state folder.
class RunHistory {
 public:
  RunHistory(const Manager::Context& context, const std::string& agent, const std::filesystem::path& folder);

  void save(const RunNote& note) const;
  /// Gives the latest saved of the sandboxes that still exist. `name` may be empty.
  [[nodiscard]] std::optional<RunNote> find_sandbox(const std::string& name) const;

  [[nodiscard]] bool has_conversation() const { return exists(path_ / "conversation"); }
  /// `guest` is the conversation's folder in the sandbox.
  void save_conversation(const Sandbox& sandbox, const std::string& guest) const;
  void restore_conversation(Sandbox& sandbox, const std::string& guest) const;

 private:
  [[nodiscard]] UniqueFd lock() const;
  [[nodiscard]] std::optional<RunNote> read_note(const std::filesystem::path& file) const;

  const Manager::Context& context_;
  std::filesystem::path path_;
};

}  // namespace sandboxctl::agent
