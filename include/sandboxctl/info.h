#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <sandboxctl/distribution.h>
#include <sandboxctl/spec.h>

namespace sandboxctl {

/// A sandbox as the engine lists it.
struct SandboxSummary {
  std::string name{};
  std::string image{};
  /// `running`, `paused`, or `saved` for one that has ended with work. Any other has ended: `expired` if only
  /// its server runs after a time limit, or else the engine's word, such as `exited`.
  std::string state{};
  std::string container_id{};
  std::string network{};
  /// Seconds since 1970.
  std::int64_t created = 0;
  /// Those of the spec and of the image.
  Labels labels{};
  /// `sudo`, `root` and the added capabilities. Empty by default.
  std::vector<std::string> privileges{};
  std::string runtime{};
  /// Under a policy `running`, or `stopped` until the next call starts it again. Otherwise empty.
  std::string gateway{};
  /// The host's side of its `cow` and `copy` mounts.
  std::vector<std::filesystem::path> folders{};
  /// What a `saved` one holds, such as "3 unapplied changes". It is empty if that could not be counted.
  std::string saved_work{};
  std::uint64_t saved_bytes = 0;
};

/// A service that runs beside a sandbox.
struct ServiceInfo {
  std::string name{};
  std::string image{};
  /// That of its container, which goes on when the service's command ends. `removed` if it is gone.
  std::string state{};
  std::string container_id{};
  /// The published ports.
  std::vector<Port> ports{};
};

struct SandboxInfo : SandboxSummary {
  std::vector<Mount> mounts{};
  /// The published ports.
  std::vector<Port> ports{};
  Route route = Route::tunnel;
  /// `http://127.0.0.1:PORT` or `unix://PATH`. Empty for the tunnel.
  std::string endpoint{};
  /// The bearer token for `endpoint`. It is worth root in the sandbox.
  std::string token{};
  /// What the start told, such as a limit that the engine dropped or a mount that became a copy.
  std::vector<std::string> warnings{};
  Distribution distribution{};
  /// Without the content of their files.
  std::vector<Tool> tools{};
  /// The image's USER. Empty if it names none.
  std::string image_user{};
  /// The version of Landlock that holds the agent. Zero if none does.
  int landlock_abi = 0;
  /// The service that the sandbox is, and the others. Both are empty without a Compose file or a
  /// devcontainer.json.
  std::string service{};
  std::vector<ServiceInfo> services{};
};

/// What an owner that died, or a sandbox that is gone, has left.
struct Leftover {
  /// The container's name. Empty if only files are left.
  std::string container{};
  /// In the state folder. Empty if only a container is left.
  std::filesystem::path files{};
  /// The name of the saved sandbox that this was. Only GcOptions::saved removes one.
  std::string saved{};
};

/// An image that sandboxctl made for itself, and can make again.
struct CachedImage {
  std::string reference{};
  /// The image that it was prepared from. Empty for one that Spec::build built.
  std::string from{};
};

/// An image in the local engine's store.
struct StoredImage {
  /// `NAME:TAG` or `NAME@DIGEST`. Empty for an image that has lost its name.
  std::string reference{};
  std::string id{};
  std::string architecture{};
  /// The size of its unpacked layers, which it may share with other images.
  std::uint64_t bytes = 0;
};

}  // namespace sandboxctl
