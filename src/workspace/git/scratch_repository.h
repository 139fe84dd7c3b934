#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "workspace/git/git.h"

namespace sandboxctl::workspace {

/// This is a temporary bare repository in a mount's state folder. Creating one removes any that a killed
/// process left behind.
class ScratchRepository final : public BareRepository {
 public:
  ScratchRepository(const std::filesystem::path& state, bool sha256);
  ScratchRepository(const ScratchRepository&) = delete;
  ScratchRepository& operator=(const ScratchRepository&) = delete;
  ~ScratchRepository() override;

  /// Adds another git folder's objects as an alternate, unless that folder uses the other hash function.
  void borrow_from(const std::filesystem::path& git_folder, bool sha256);
  /// Tells whether a borrowed git folder has this path, such as objects/pack/NAME.pack.
  [[nodiscard]] bool borrows_file(const std::string& path) const;
  /// Sets the shallow commits, whose parents git does not look for.
  void set_shallow(const ObjectIds& commits) const;

  /// Packs the objects that are reachable from `wanted` and not from `known`.
  [[nodiscard]] UniqueFd pack(const ObjectIds& wanted, const ObjectIds& known) const;
  /// Gives `tree` with records of TreeItem::index_info() applied. It replaces the index.
  [[nodiscard]] std::string edit_tree(const std::string& tree, const std::string& index_info) const;
  /// Makes a commit whose id depends only on the arguments.
  [[nodiscard]] std::string fixed_commit(const std::string& tree, const std::string& parent,
                                         const std::string& subject) const;

 private:
  UniqueFd lock_;
  bool sha256_;
  std::vector<std::filesystem::path> borrowed_;
};

/// Adds a pack's objects to `git`. Throws if git finds a fault in them, or if `tips` still lack an object.
void add_checked_pack(const Git& git, const UniqueFd& pack, const ObjectIds& tips, const ObjectIds& known);

/// Gives the ids in a git folder's `shallow` file.
ObjectIds shallow_commits(const std::filesystem::path& git_folder);

}  // namespace sandboxctl::workspace
