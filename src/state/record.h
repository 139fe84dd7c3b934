#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/distribution.h>
#include <sandboxctl/spec.h>

#include "base/subprocess.h"

namespace sandboxctl::state {

/// The record holds the facts about a sandbox that the engine must not know, or cannot be told after the
/// container is created.
struct Record {
  std::string token{};
  Route route = Route::tunnel;
  std::vector<std::string> warnings{};
  /// The spec is resolved. It lacks `env` and `init`, which only the server holds, and the policy, which is
  /// in the GatewayPlan. Its tools keep only what is needed to describe and uninstall them.
  Spec spec{};
  Identity agent{};
  Distribution distribution{};
  /// A fork depends on these untagged images, with its own first. Each is removed with the last sandbox that
  /// needs it.
  std::vector<std::string> fork_images{};
  /// This is the engine's address, since one state folder serves every engine.
  std::string engine{};
  std::string image_user{};
  std::string container_id{};
  int landlock_abi = 0;
  /// Maps mount points to the named volumes that hold `copy` mounts. Format 1 had none.
  std::map<std::string, std::string> volumes{};
  /// These are the mount points of the copies that stand in for overlays: see workspace::Tracked::copies_all.
  std::vector<std::string> whole_copies{};
};

std::string encode(const Record& record);
/// Gives std::nullopt for a record that is damaged, or of an unknown format.
std::optional<Record> decode_record(std::string_view text);

std::string encode_mounts(const std::vector<Mount>& mounts);
/// Gives no mounts if the text is malformed.
std::vector<Mount> decode_mounts(std::string_view text);

}  // namespace sandboxctl::state
