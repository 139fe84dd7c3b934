#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "workspace/git/git.h"
#include "workspace/repository.h"

namespace sandboxctl::workspace {

/// This is a repository of the user's. Git runs no hook or filter there, and syncs what it writes.
class UserRepository final : public Git {
 public:
  /// Gives nothing unless `top` has a `.git` of its own, and throws if git cannot use that.
  static std::optional<UserRepository> at(const std::filesystem::path& top);
  /// Runs `git init` in the empty `.git` of `top`.
  static UserRepository init(const std::filesystem::path& top, bool sha256);

  [[nodiscard]] SubprocessEnd attempt(const GitArguments& arguments, Subprocess input) const override;

  [[nodiscard]] const std::filesystem::path& top() const { return repository_.top(); }
  [[nodiscard]] std::filesystem::path git_folder() const { return repository_.git_folder(); }
  [[nodiscard]] std::filesystem::path common_folder() const { return repository_.common_folder(); }
  [[nodiscard]] std::filesystem::path lfs_folder() const;
  [[nodiscard]] bool is_sha256() const { return sha256_; }

  /// Gives the ids that the refs and HEAD point to.
  [[nodiscard]] ObjectIds tips() const;
  /// Gives the user's name, email address and the time, in the format of a commit.
  [[nodiscard]] std::string signature() const;

  void add_pack(const UniqueFd& pack, const ObjectIds& wanted) const;
  /// Sets refs in one transaction. An empty value deletes one.
  void update_refs(const RefValues& values, const std::string& reason) const;

 protected:
  [[nodiscard]] std::string where() const override;

 private:
  explicit UserRepository(Repository repository) : repository_(std::move(repository)) {}

  Repository repository_;
  GitArguments options_;
  bool sha256_ = false;
};

/// Opens a folder below `top`, creating any missing parts for the owner of `top`. It follows no link.
UniqueFd make_users_folder(const std::filesystem::path& top, const std::string& path);
/// Transfers a file that root has made to the owner of `folder`.
void give_to_owner_of(int folder, int file);
/// Syncs a folder, so that its entries survive a crash. A missing folder is no error.
void sync_git_folder(const std::filesystem::path& folder);

}  // namespace sandboxctl::workspace
