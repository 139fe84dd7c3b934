#include "workspace/git/missing_git_folder.h"

#include <algorithm>

#include "base/text.h"
#include "workspace/mounts.h"
#include "workspace/repository.h"

namespace sandboxctl::workspace {

std::optional<std::string> explain_missing_git_folder(const Mount& mount, const std::vector<Mount>& all) {
  namespace fs = std::filesystem;
  if (is_tracked(mount)) return std::nullopt;
  std::error_code ignored;
  const auto repository = Repository::holding(mount.host);
  if (!repository || !fs::is_regular_file(mount.host / ".git", ignored)) return std::nullopt;
  const auto pointer = read_whole_file(mount.host / ".git").value_or("");
  const auto inside =
      (mount.guest / fs::path{trim(pointer.substr(pointer.find(':') + 1))}).lexically_normal();
  const auto provides = [&](const Mount& other) {
    return is_within(inside, other.guest) && is_within(repository->common_folder(), other.host);
  };
  if (std::ranges::any_of(all, provides)) return std::nullopt;

  const auto common = repository->common_folder().string();
  const auto remedy = common == repository->git_folder()
                          ? "mount the repository that holds it instead"
                          : "to share that too, add --mount " + shell_quote(common + ":" + common);
  return printable("git will not work in " + mount.guest +
                   ": it is a worktree or submodule, whose history is in " + common + "; " + remedy);
}

}  // namespace sandboxctl::workspace
