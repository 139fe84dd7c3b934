#pragma once

#include <sandboxctl/error.h>

#include "backend/container.h"
#include "backend/local/runtime.h"

namespace sandboxctl::backend::local {

/// The folder of each of a container's unnamed volumes begins with this.
inline constexpr auto volume_prefix = "volume-";

struct ContainerRecord {
  /// The state is not stored.
  Container container{};
  /// These are below the container's own files, with the top one last.
  std::vector<std::string> layers{};
  Runtime runtime{};
  bool has_network = false;
};

/// Another container has the name. A port that is taken has the same code.
struct NameInUse : UsageError {
  using UsageError::UsageError;
};

struct RunningProcess {
  pid_t pid = 0;
  /// This becomes readable when the process has ended.
  UniqueFd watch{};
};

/// These are the store's containers and named volumes. With no daemon, a container's state is read from its
/// first process. One with `auto_remove` is removed by whoever next finds that it has ended.
class Containers {
 public:
  explicit Containers(const Store& store) : store_(store) {}

  [[nodiscard]] fs::path folder_of(const std::string& id) const { return store_ / "containers" / id; }
  /// This is the upper layer of the container's root.
  [[nodiscard]] fs::path files_of(const std::string& id) const { return folder_of(id) / "upper"; }

  /// Makes the container's folder, and throws NameInUse. Gives its log, open and locked. The container
  /// counts as being started, and is never removed unasked, while any process has that descriptor.
  [[nodiscard]] UninheritedFd create(const ContainerRecord& record) const;
  /// Clears all but the files of a container that has ended, and gives its log as `create` does.
  [[nodiscard]] UninheritedFd reopen(const ContainerRecord& record) const;
  /// Takes an id or a name.
  [[nodiscard]] std::optional<ContainerRecord> find(const std::string& container) const;
  /// Throws engine_error if the container is gone.
  [[nodiscard]] ContainerRecord require(const std::string& id) const;
  [[nodiscard]] std::vector<ContainerRecord> list() const;
  /// Gives the records as they are stored, with no state, and removes nothing.
  [[nodiscard]] std::vector<ContainerRecord> records() const;
  [[nodiscard]] std::optional<RunningProcess> process_of(const std::string& id) const;
  /// Throws engine_error if the container does not run.
  [[nodiscard]] RunningProcess require_process(const std::string& id) const;
  [[nodiscard]] std::string logs(const std::string& id) const;

  void rename(const std::string& id, const std::string& name) const;
  void stop(const std::string& id) const;
  /// Takes an id or a name.
  void remove(const std::string& container) const;
  /// Implements Backend::discard. Gives false if the container must be removed in the ordinary way.
  [[nodiscard]] bool discard(const std::string& id, const fs::path& leftovers) const;
  /// Removes the ended containers that have `auto_remove`, and gives their names.
  std::vector<std::string> collect_garbage(bool dry_run) const;

  [[nodiscard]] fs::path files_of_volume(const std::string& name) const;
  /// Notes that a container uses a volume. Gives true if that has made the volume.
  [[nodiscard]] bool use_volume(const std::string& name, const std::string& id) const;
  [[nodiscard]] bool remove_volume(const std::string& name) const;

 private:
  [[nodiscard]] std::optional<ContainerRecord> load(const std::string& id) const;
  [[nodiscard]] ContainerState state_of(const std::string& id) const;
  [[nodiscard]] bool is_log_locked(const std::string& id) const;
  [[nodiscard]] bool is_garbage(const ContainerRecord& record) const;
  [[nodiscard]] std::string id_named(const std::string& name) const;
  void take_name(const std::string& name, const std::string& id) const;
  [[nodiscard]] fs::path move_out(const ContainerRecord& record) const;
  void end(const std::string& id, int signal) const;

  const Store& store_;
};

}  // namespace sandboxctl::backend::local
