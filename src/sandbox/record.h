#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/distribution.h>
#include <sandboxctl/spec.h>

#include "base/subprocess.h"

namespace sandboxctl::sandbox {

/// What the engine must not know of a sandbox, or cannot be told after it is created.
struct Record {
  std::string token{};
  Route route = Route::tunnel;
  std::vector<std::string> warnings{};
  /// Resolved, and without `env` and `init`, which only the server holds, or its policy, which is in the
  /// GatewayPlan. Of its tools, only what is needed to describe and uninstall them.
  Spec spec{};
  Identity agent{};
  Distribution distribution{};
  /// For a fork: the unnamed images that it stands on, its own first. Each goes with the last that needs it.
  std::vector<std::string> fork_images{};
  /// Its address. One state folder serves every engine.
  std::string engine{};
  std::string image_user{};
  std::string container_id{};
  int landlock_abi = 0;
};

std::string encode(const Record& record);
/// Gives std::nullopt for one that is damaged, or of an unknown format.
std::optional<Record> decode_record(std::string_view text);

std::string encode_mounts(const std::vector<Mount>& mounts);
/// Gives none if the text is malformed.
std::vector<Mount> decode_mounts(std::string_view text);

}  // namespace sandboxctl::sandbox
