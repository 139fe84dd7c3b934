#pragma once

#include <atomic>
#include <filesystem>
#include <stop_token>

#include "backend/local/helper.h"
#include "base/uninherited_fd.h"

namespace sandboxctl::backend::local {

namespace fs = std::filesystem;

/// Gives the name of a kind of file system that cannot hold a store, or nothing. `type` is from statfs().
std::string_view unfit_file_system(std::int64_t type);

/// Locks a folder with these flags of flock(). Gives no descriptor if the folder is gone or has been moved,
/// or if it is busy under LOCK_NB.
UninheritedFd lock_folder(const fs::path& folder, int flags);

/// Gives the names in a folder, which may be missing.
std::vector<std::string> names_in(const fs::path& folder);

/// The store is the folder that holds all of the local engine's images, containers and volumes. Any number of
/// processes share it. Each thing is made in tmp/ and then renamed into place, and goes back there to be
/// removed, so a kill leaves no half of one.
class Store {
 public:
  explicit Store(fs::path path) : path_(std::move(path)) {}

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// Gives a path in the store. Throws if the store has a newer format, or cannot be read.
  [[nodiscard]] fs::path operator/(const std::string& part) const;
  /// Makes the store if it is missing, and throws if this process cannot use it.
  void provide() const;

  /// This lock is held only for a moment, while a name, a tag or the use of a layer changes.
  [[nodiscard]] UninheritedFd lock() const;

  [[nodiscard]] fs::path helper_program() const;
  void run_helper(HelperCall call) const { Helper{helper_program(), std::move(call)}.finish(); }
  /// Gives the size of a tree in bytes.
  [[nodiscard]] std::uint64_t measure(const fs::path& tree) const;
  /// Removes trees, whoever in a container owns their files.
  void remove(const std::vector<fs::path>& trees) const;
  /// Moves a folder to tmp/, and gives its new path.
  [[nodiscard]] fs::path move_out(const fs::path& folder) const;
  /// Removes what killed processes have left in tmp/.
  void remove_abandoned() const;

 private:
  fs::path path_;
  mutable std::atomic<bool> is_checked_ = false, is_provided_ = false;
};

/// This is an empty folder in the store's tmp/, which is removed at the end unless it was moved.
class TempFolder {
 public:
  /// Waits while another process has a folder of this name.
  TempFolder(const Store& store, const std::string& name, const std::stop_token& stop = {});
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// Gives the folder's descriptor, which holds an exclusive lock on it.
  UninheritedFd move_to(const fs::path& destination);

 private:
  const Store& store_;
  fs::path path_;
  UninheritedFd lock_;
};

}  // namespace sandboxctl::backend::local
