#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sandboxctl/spec.h>

#include "base/subprocess.h"
#include "workspace/volumes.h"

namespace sandboxctl::backend {

/// Maps mount points to the names of their volumes.
using VolumeNames = std::map<std::string, std::string>;

/// Says what a container does with the user's own files. The control directory does not count.
enum class HostFiles { none, read, write };

/// The first process of a container runs as root. By default the container has fewer capabilities than an
/// engine usually gives, and no process can gain any.
struct ContainerRequest {
  std::string name{};
  std::string image{};
  std::vector<std::string> entrypoint{};
  /// Root is named as the user only if the image names another, since a commit would keep that setting.
  bool image_names_user = true;
  Environment env{};
  Labels labels{};
  std::vector<workspace::Bind> binds{};
  std::vector<workspace::Volume> volumes{};
  HostFiles host_files = HostFiles::none;
  /// This user accesses the host's files, so on the host its ids must map to the caller's.
  Identity file_user{};
  /// The value is `open`, `none`, or the name of one of the engine's networks.
  std::string network{};
  /// If this names a running container, the new one joins its network namespace and `network` is not used.
  std::string network_of{};
  /// If this names a running container, the new one joins its PID namespace.
  std::string processes_of{};
  std::vector<Port> ports{};
  std::optional<double> cpus{};
  std::optional<std::uint64_t> memory{}, shm_size{};
  std::uint32_t pids = 0;
  bool allows_setuid = false;
  std::vector<std::string> cap_add{};
  std::string runtime{};
  /// The back end removes the container when it ends, or at the latest in Backend::collect_garbage.
  bool auto_remove = false;
  /// These VOLUMEs of the image get no volume, so that an upload there reaches the root. The container is
  /// never started.
  std::vector<std::string> unmounted_volumes{};
  /// Maps mount points to their options. This needs Features::runs_on_one_host.
  std::map<std::string, std::string> tmpfs{};
  /// The engine picks a host name if this is empty.
  std::string hostname{};
};

/// No back end reports `saved`. That state marks the stand-in for a removed container whose work is saved.
enum class ContainerState { created, running, paused, restarting, removing, exited, dead, saved };

std::string_view to_string(ContainerState state);

struct Container {
  std::string id{};
  std::string name{};
  ContainerState state = ContainerState::created;
  Labels labels{};
  std::int64_t created = 0;
  /// This is the id of the container's image.
  std::string image{};
  /// The map is empty on a back end that has only named volumes.
  VolumeNames volumes{};
  // Backend::list does not fill the next three fields.
  std::vector<Port> ports{};
  bool auto_remove = false;
  /// This is the program of the container's first process.
  std::string program{};

  [[nodiscard]] bool is_running() const { return state == ContainerState::running; }
  /// Gives the port of the host that leads to the server under Route::tcp, or zero.
  [[nodiscard]] std::uint16_t server_port() const;
};

}  // namespace sandboxctl::backend
