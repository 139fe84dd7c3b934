#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/fd.h"
#include "workspace/checkpoint/manifest.h"

namespace sandboxctl::workspace {

/// A *pack* is a folder with what one checkpoint has added to a tree. It never changes, so later checkpoints
/// and forks share it, and the last sandbox that uses it removes it. This class is one sandbox's view of
/// them.
class Packs {
 public:
  explicit Packs(std::filesystem::path sandbox_folder) : sandbox_(std::move(sandbox_folder)) {}

  /// Ids sort by the time at which they were made.
  [[nodiscard]] static std::string new_id();
  [[nodiscard]] std::filesystem::path folder_of(const std::string& pack) const;
  /// This is the top of the pack's tree. It is a file if the tree is one.
  [[nodiscard]] std::filesystem::path files_of(const std::string& pack) const {
    return folder_of(pack) / "files";
  }
  /// Opens a file's content. Throws if it is missing or cut short.
  [[nodiscard]] UniqueFd open(const SavedEntry& file) const;

  /// Makes this sandbox a user of the pack, and makes the pack if it is new.
  void use(const std::string& pack) const;
  /// Moves a folder that never changes into a pack, unless it is in one, and leaves a link to it. Gives the
  /// pack, or nothing if it cannot be moved.
  [[nodiscard]] std::optional<std::string> adopt(const std::filesystem::path& folder) const;
  [[nodiscard]] bool has_any() const;
  /// Gives the packs that the heads name, and the adopted ones.
  [[nodiscard]] std::set<std::string> kept() const;
  /// Gives up each pack that is not `needed`. `before_removal` gets those that no other
  /// sandbox uses, with the newest first.
  void release(const std::set<std::string>& needed,
               const std::function<void(const std::vector<std::string>&)>& before_removal) const;

  /// A tree's *head* is the manifest that was last saved or restored there, with the stamps that the files
  /// have in this sandbox. It is only a cache, and may be empty.
  [[nodiscard]] Manifest head(const std::string& guest_path) const;
  void set_head(const std::string& guest_path, const Manifest& manifest) const;
  void set_head(const std::string& guest_path, const std::filesystem::path& manifest_file) const;
  void forget_heads() const;

 private:
  [[nodiscard]] std::filesystem::path head_file(const std::string& guest_path) const;

  std::filesystem::path sandbox_;
};

}  // namespace sandboxctl::workspace
