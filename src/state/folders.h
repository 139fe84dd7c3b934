#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "state/record.h"
#include "workspace/attachments.h"
#include "workspace/idmap_dir.h"

namespace sandboxctl::state {

/// Several sandboxes may share a volume or an image, and the last of them removes it.
enum class Shared { volume, image };

/// A sandbox's folder passes through these in order, and only a pool's is ever `pooled`. Each change is one
/// rename or unlink, or one new empty file, so a kill leaves a clear state and a removal works on a full
/// disk.
enum class Phase {
  starting,  ///< There is no record, so there is no work to keep.
  pooled,   ///< It waits in a pool, from before its container is made. Being taken makes it `starting` again.
  active,   ///< It has been handed to its caller. It may run, have ended, or hold saved work.
  dropped,  ///< Its removal has begun.
};

/// These are one sandbox's files on the host. The sandbox sees only its control directory and its layers.
class SandboxFolder {
 public:
  explicit SandboxFolder(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The container mounts this folder, which holds the server's socket and a link to the owner lock.
  [[nodiscard]] std::filesystem::path control_dir() const { return path_ / "door"; }
  [[nodiscard]] std::filesystem::path launcher() const { return path_ / "launcher"; }
  [[nodiscard]] workspace::MountFolders mounts() const {
    return {workspace::idmap_dir_of(path_.filename()), path_ / "mounts"};
  }
  [[nodiscard]] std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }
  /// This file exists while a rollback is under way.
  [[nodiscard]] std::filesystem::path rollback_plan() const { return path_ / "rollback.json"; }
  /// The layers that rollbacks have replaced lie here until Backend::discard has removed them.
  [[nodiscard]] std::filesystem::path discarded() const { return path_ / "discarded"; }
  /// This file exists if the sandbox may be paused.
  [[nodiscard]] std::filesystem::path pause_note() const { return path_ / "paused"; }
  /// This file exists while a sandbox that had ended is being brought back.
  [[nodiscard]] std::filesystem::path resume_note() const { return path_ / "resuming"; }
  /// The lock lies beside the folder. A detached sandbox has none.
  [[nodiscard]] std::filesystem::path owner_lock() const { return path_.string() + ".owner"; }

  /// The owner lock must exist. `image` is noted for a pool to compare.
  void create(const std::string& image) const;
  [[nodiscard]] std::string image() const;
  void note(Shared kind, const std::string& name) const;
  [[nodiscard]] std::vector<std::string> noted(Shared kind) const;
  /// Says whether another machine made this folder. A home folder can be shared by several machines, none of
  /// which sees the others' locks or containers.
  [[nodiscard]] bool is_of_another_machine() const;
  /// Makes the server watch this lock, once the one that it watches is closed. An empty path means no owner.
  void show_owner(const std::filesystem::path& owner_lock) const;
  /// The sandbox has no owner once the holder of the lock has closed it too.
  void drop_owner_lock() const;

  [[nodiscard]] Phase phase() const;
  void mark_pooled() const;
  /// Removes the record too, so that no sweep takes half-filled mounts for work.
  void mark_taken_from_pool() const;
  /// Call this first in a removal, so that what a killed removal leaves is never taken for work.
  void mark_dropped() const;

  /// A start saves the record last, which makes the folder `active`.
  void save(const Record& record) const;
  /// Gives std::nullopt for a sandbox that another user or machine started.
  [[nodiscard]] std::optional<Record> load() const;
  [[nodiscard]] bool has_record() const;
  /// Gives the id of the container that has taken the place of `earlier` in a rollback, or else `earlier`.
  [[nodiscard]] std::string current_container(const std::string& earlier) const;

  /// Waits for the folder's lock, which is held while the descriptor is open. Gives no descriptor if the
  /// folder is gone.
  [[nodiscard]] UniqueFd lock() const;
  [[nodiscard]] bool is_locked() const;

  /// Waits until Backend::discard has done all that it began.
  void await_discards() const { std::ignore = SandboxFolder{discarded()}.lock(); }
  /// Throws permission_denied if root has left what the caller cannot remove.
  void remove() const;

 private:
  void unmount_idmaps() const;

  std::filesystem::path path_;
};

/// An instance is a random id for one start. Unlike a name it is never used again, so it names the host's
/// files.
std::string new_instance();
bool is_instance(std::string_view text);

class StateFolder {
 public:
  /// `chosen` is ManagerOptions::state_dir.
  explicit StateFolder(const std::filesystem::path& chosen);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Makes the folder if it is missing.
  void create() const;
  /// No other folder has this id, on any machine. It changes at a reboot.
  [[nodiscard]] std::string id() const;
  /// Gives all instances that have a folder or an owner lock here.
  [[nodiscard]] std::set<std::string> instances() const;
  /// Gives the ids of the pools that have a folder or an owner lock here.
  [[nodiscard]] std::set<std::string> pools() const;
  [[nodiscard]] std::filesystem::path path_of_pool(const std::string& id) const;
  /// This folder holds what Sandbox::save_work writes. It is made if it is missing.
  [[nodiscard]] std::filesystem::path folder_for_saved_work() const;
  [[nodiscard]] SandboxFolder of(const std::string& instance) const {
    return SandboxFolder{path_ / instance};
  }

 private:
  std::filesystem::path path_;
};

}  // namespace sandboxctl::state
