#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

// A checkpoint has a sandbox's files and its shells' state, as they were at one instant. It has no memory,
// and no running process.
namespace sandboxctl {

struct CheckpointOptions {
  /// Takes only the `cow` and `copy` mounts, which is quick on every engine.
  bool workspace = false;
};

struct CheckpointInfo {
  std::string label{};
  /// Seconds since 1970.
  std::int64_t created = 0;
  /// What it has added to the checkpoint before it.
  std::uint64_t bytes = 0;
  /// It has only the mounts.
  bool workspace = false;
  /// A rollback took it, of the state that it replaced.
  bool automatic = false;
};

struct RollbackResult {
  std::string label{};
  /// A rollback to this checkpoint undoes this one.
  std::string undo{};
  /// The host has changed these files since the checkpoint, and they stay as they are.
  std::vector<std::filesystem::path> changed_on_host{};
  /// The host's side of the `rw` mounts, which no checkpoint covers.
  std::vector<std::filesystem::path> not_covered{};
};

struct ForkOptions {
  /// As in Spec.
  bool durable = false;
  std::stop_token stop{};
  /// The label of the checkpoint to start from. Empty is the sandbox as it is now.
  std::string checkpoint{};
  /// Several forks get `-1`, `-2` and so on after it. Empty is the sandbox's name with a random suffix.
  std::string name{};
};

}  // namespace sandboxctl
