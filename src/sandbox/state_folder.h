#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "sandbox/record.h"
#include "workspace/attachments.h"

namespace sandboxctl::sandbox {

/// What several sandboxes may use, and the last of them removes.
enum class Shared { volume, image };

/// One sandbox's files on the host. No sandbox sees the folder itself, only its door and its layers.
class SandboxFolder {
 public:
  explicit SandboxFolder(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path door() const { return path_ / "door"; }
  [[nodiscard]] workspace::MountFolders mounts() const { return {path_ / "stage", path_ / "mounts"}; }
  /// Beside the folder. A detached sandbox has none.
  [[nodiscard]] std::filesystem::path claim() const { return path_.string() + ".owner"; }

  /// The claim must exist. `image` is noted for the day when only a helper container can remove the files.
  void create(const std::string& image) const;
  [[nodiscard]] std::string image() const;
  void note(Shared kind, const std::string& name) const;
  [[nodiscard]] std::vector<std::string> noted(Shared kind) const;
  /// A home folder can be on several machines, none of which sees the others' locks or containers.
  [[nodiscard]] bool is_of_another_machine() const;
  /// Makes the server watch this claim, once the one that it watches is closed. Empty is no owner.
  void show_owner(const std::filesystem::path& claim) const;
  /// From before its container is made until it is taken from its pool.
  [[nodiscard]] bool is_waiting() const;
  void set_waiting(bool waits) const;
  /// Once its holder closes the claim, the sandbox has no owner.
  void drop_claim() const;
  void save(const Record& record) const;
  /// Gives std::nullopt for a sandbox that another user or machine started.
  [[nodiscard]] std::optional<Record> load() const;
  [[nodiscard]] bool has_record() const;
  /// The record is the last thing that a start writes.
  [[nodiscard]] bool is_of_unfinished_start() const;
  /// Waits until nobody else holds it. It is held while the descriptor is open.
  [[nodiscard]] UniqueFd lock() const;
  /// Throws permission_denied if root has left what the caller cannot remove.
  void remove() const;

 private:
  std::filesystem::path path_;
};

class StateFolder {
 public:
  /// See ManagerOptions::state_dir.
  explicit StateFolder(const std::filesystem::path& chosen);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Makes it if it is missing.
  void create() const;
  /// No other folder has it, on any machine. It changes at a reboot.
  [[nodiscard]] std::string id() const;
  /// All that have a folder or a claim here.
  [[nodiscard]] std::set<std::string> instances() const;
  /// The ids of those that have a folder or a claim here.
  [[nodiscard]] std::set<std::string> pools() const;
  [[nodiscard]] std::filesystem::path path_of_pool(const std::string& id) const;
  /// Makes it if it is missing, and removes what is over a week old.
  [[nodiscard]] std::filesystem::path folder_for_saved_work() const;
  [[nodiscard]] SandboxFolder of(const std::string& instance) const {
    return SandboxFolder{path_ / instance};
  }

 private:
  std::filesystem::path path_;
};

}  // namespace sandboxctl::sandbox
