#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/distribution.h>
#include <sandboxctl/spec.h>

#include "base/subprocess.h"

namespace sandboxctl::state {

struct GroupVolume {
  enum class Kind {
    kept,       ///< This container's checkpoints hold the volume.
    shared,     ///< Another container keeps it.
    workspace,  ///< It holds the leader's `copy` mount, whose index is the key.
    external,   ///< It is the user's, and the key is its name.
  };
  Kind kind = Kind::kept;
  std::string key{}, target{};
  bool read_only = false, starts_empty = false;
};

/// A project's files ask these of a container, beyond what a spec can say.
struct ServiceOptions {
  /// This is the instance of the group's leader, or an evaluation's own id. It is empty outside a group.
  std::string group{};
  /// A sidecar is part of its leader's sandbox, and is not listed by itself.
  bool is_sidecar = false;
  std::vector<GroupVolume> volumes{};
  /// These two are as in backend::ContainerRequest, and the next three as in wire::Config.
  std::map<std::string, std::string> tmpfs{};
  std::string hostname{};
  std::vector<std::string> folders{}, agent_volumes{};
  std::uint64_t dropped_capabilities = 0;
  bool forbids_new_privileges = false;

  [[nodiscard]] std::string name_of(const GroupVolume& volume) const;
  /// Gives the mount points of the volumes and of each tmpfs.
  [[nodiscard]] std::vector<std::string> mount_points() const;
};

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
  /// A fork of the first release depends on these untagged images, with its own first. Each is removed with
  /// the last sandbox that needs it.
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
  /// The container's root and overlays stand on these packs of checkpoints.
  std::vector<std::string> packs{};
  /// A fork's named volumes stand on these, and outlast a rollback.
  std::vector<std::string> volume_packs{};
  /// This is the provision::payload_version() of the server in the container's root.
  std::string payload_version{};
  /// It was asked to be durable, even if it came from a pool, and so it stays after a time limit.
  bool is_resumable = false;
  bool is_service = false;
  ServiceOptions service{};
};

std::string encode(const Record& record);
/// Gives std::nullopt for a record that is damaged, or of an unknown format.
std::optional<Record> decode_record(std::string_view text);

std::string encode_mounts(const std::vector<Mount>& mounts);
/// Gives no mounts if the text is malformed.
std::vector<Mount> decode_mounts(std::string_view text);

}  // namespace sandboxctl::state
