#include "workspace/repository.h"

#include <unistd.h>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "workspace/mounts.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

fs::path named_in(const fs::path& file, std::string_view prefix, const fs::path& otherwise) {
  std::error_code ignored;
  const auto text = fs::is_regular_file(file, ignored) ? read_whole_file(file) : std::nullopt;
  const bool names_one = text && text->starts_with(prefix);
  return fs::weakly_canonical(names_one ? file.parent_path() / trim(text->substr(prefix.size())) : otherwise,
                              ignored);
}

}  // namespace

// When a hook runs us, GIT_DIR and its like name some other repository.
std::vector<std::string> git_environment() {
  std::vector<std::string> env{"GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_OPTIONAL_LOCKS=0"};
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("GIT_") || text.starts_with("GIT_CONFIG_")) env.emplace_back(text);
  }
  return env;
}

std::optional<Repository> Repository::holding(const fs::path& folder) {
  std::error_code ignored;
  for (auto top = folder;; top = top.parent_path()) {
    if (fs::exists(top / ".git", ignored)) return Repository{top};
    if (top == top.root_path()) return std::nullopt;
  }
}

fs::path Repository::git_folder() const { return named_in(top_ / ".git", "gitdir:", top_ / ".git"); }

fs::path Repository::common_folder() const { return named_in(git_folder() / "commondir", "", git_folder()); }

SubprocessEnd Repository::try_git(const std::vector<std::string>& arguments, Subprocess input) const {
  input.argv = {"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"};
  input.argv.insert(input.argv.end(), arguments.begin(), arguments.end());
  input.env = git_environment();
  input.cwd = top_;
  if (const auto owner = owner_of(top_); ::geteuid() == 0 && owner.uid != 0) input.user = owner;
  return run_subprocess(std::move(input));
}

std::string Repository::git(const std::vector<std::string>& arguments, Subprocess input) const {
  auto end = try_git(arguments, std::move(input));
  if (end.status == 0) return std::move(end.out);
  if (end.status == 127)
    fail(ErrorCode::unsupported, "the agent's commits need git on the host", "install git");
  fail(ErrorCode::io_error,
       "git " + arguments.front() + " failed in " + top_.string() + ": " + printable(trim(end.err)),
       "check the repository with 'git status'");
}

}  // namespace sandboxctl::workspace
