#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"
#include "sandbox/origin.h"
#include "sandbox/state_folder.h"
#include "wire/config.h"

// The containers that we ask the engine for.
namespace sandboxctl::sandbox {

/// Whether the server is to be given wire::Settings, also to have it pick the working folder anew.
bool needs_settings(const Spec& spec);

/// How the server is to be reached, and to learn of its owner's death.
struct Access {
  bool has_door = false;
  /// A network lies between us and the engine.
  bool is_remote = false;
  /// Its owner, its settings and its time limits are still to come.
  bool waits_in_pool = false;
  bool is_pod = false;
};

wire::Lifetime lifetime_of(const Spec& spec, const SandboxFolder& folder, Access access);

/// A sandbox's, all but its labels.
engine::ContainerRequest sandbox_request(const Spec& spec, const Record& record, const Origin& origin,
                                         const SandboxFolder& folder, Access access);

/// For the first server of a pod that installs something. It ends with its owner.
wire::Config builder_config(const Spec& spec, const SandboxFolder& folder);

/// That of the keeper for `kept`, all but its name.
engine::ContainerRequest keeper_request(const Record& record, const engine::Container& kept);

/// Whether the engine is to remove the container when it ends.
bool goes_when_it_ends(const Spec& spec);

}  // namespace sandboxctl::sandbox
