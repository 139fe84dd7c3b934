#include "workspace/start/git_source.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/mounts.h"
#include "workspace/start/file_copies.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_git_folder(const fs::path& folder, const std::string& reason,
                                    const std::string& hint) {
  fail(ErrorCode::permission_denied, printable(folder.string()) + " " + reason, hint);
}

// Gives an empty path if it leads nowhere.
fs::path resolve_git_path(const fs::path& base, std::string_view named) {
  std::error_code missing;
  return trim(named).empty() ? fs::path{} : fs::canonical(base / trim(named), missing);
}

void require_callers(const fs::path& folder, const Mount& mount) {
  const auto caller = ::geteuid() == 0 ? owner_of(mount.host).uid : ::geteuid();
  if (is_within(folder, mount.host) || owner_of(folder).uid == caller) return;
  refuse_git_folder(folder, "belongs to another user", "make a clone of your own");
}

fs::path git_folder_of(const fs::path& top) {
  const auto folder = open_file(top, O_PATH | O_DIRECTORY);
  if (open_folder_at(folder.get(), ".git")) return top / ".git";
  std::error_code ignored;
  const auto text = read_below(folder.get(), ".git").value_or("");
  constexpr std::string_view key = "gitdir:";
  auto named = fs::is_symlink(top / ".git", ignored) ? resolve_git_path(top, ".git")
               : text.starts_with(key)               ? resolve_git_path(top, text.substr(key.size()))
                                                     : fs::path{};
  if (named.empty()) refuse_git_folder(top / ".git", "leads to no git folder", "check it with 'git status'");
  return named;
}

// Only whoever can write to the common folder can put a worktree's folder there.
fs::path common_folder_of(const fs::path& own, int own_folder) {
  const auto named = read_below(own_folder, "commondir");
  if (!named) return own;
  auto common = resolve_git_path(own, *named);
  if (own.parent_path() == common / "worktrees") return common;
  refuse_git_folder(own, "is no worktree of the repository that it names", "run 'git worktree repair'");
}

bool points_back(const GitSource& source) {
  if (source.own == source.common)
    return resolve_git_path(source.own, source.own_value("core.worktree")) == source.top;
  const fs::path file{trim(read_below(source.own_folder.get(), "gitdir").value_or(""))};
  return file.filename() == ".git" && resolve_git_path(source.own, file.parent_path().native()) == source.top;
}

// Git itself passes over one that is missing.
void add_alternates(const fs::path& objects, const Mount& mount, std::vector<fs::path>& all) {
  constexpr std::size_t max_alternates = 100;
  std::error_code ignored;
  const auto list = objects / "info/alternates";
  if (!fs::exists(list, ignored)) return;
  const auto text = read_below(open_file(objects, O_PATH).get(), "info/alternates");
  if (!text) refuse_git_folder(list, "is no regular file", "replace it with one");
  for (const auto line : split(*text, '\n')) {
    if (line.starts_with('"') || all.size() > max_alternates)
      refuse_git_folder(list, "has a quoted path, or too many", "run 'git repack -a', and then remove it");
    const auto lender = line.starts_with('#') ? fs::path{} : resolve_git_path(objects, line);
    if (lender.empty() || std::ranges::count(all, lender) > 0) continue;
    require_callers(lender, mount);
    all.push_back(lender);
    add_alternates(lender, mount, all);
  }
}

}  // namespace

GitSource GitSource::open(const fs::path& top, const Mount& mount) {
  const auto own = git_folder_of(top);
  require_callers(own, mount);
  auto own_folder = open_file(own, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  const auto common = common_folder_of(own, own_folder.get());
  require_callers(common, mount);
  auto common_folder = open_file(common, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!open_regular_at(own_folder.get(), "HEAD") || !open_folder_at(common_folder.get(), "objects") ||
      !open_folder_at(common_folder.get(), "refs")) {
    refuse_git_folder(own, "lacks its HEAD, objects or refs, or has links for them",
                      "check it with 'git status'");
  }
  GitSource source{
      top, own, common, std::move(own_folder), std::move(common_folder), GitSettings::of_git_folder(own)};
  if (own != top / ".git" && !is_within(common, mount.host) && !points_back(source)) {
    refuse_git_folder(own, "does not point back to this work tree",
                      own == common
                          ? "if it is yours, run: git config core.worktree " + shell_quote(top.string())
                          : "if it is yours, run 'git worktree repair'");
  }
  add_alternates(common / "objects", mount, source.alternates);
  return source;
}

bool GitSource::holds(const GitSettings::Setting& setting) const {
  std::error_code ignored;
  return setting.is_local && (setting.file == common / "config" || setting.file == own / "config.worktree") &&
         !fs::is_symlink(setting.file, ignored);
}

std::string GitSource::own_value(std::string_view key) const {
  const auto* setting = settings.find(key);
  return setting != nullptr && holds(*setting) ? setting->value : "";
}

bool GitSource::is_partial_clone() const {
  return std::ranges::any_of(settings.all(), [](const GitSettings::Setting& setting) {
    return setting.key == "extensions.partialclone" || setting.key.ends_with(".promisor");
  });
}

}  // namespace sandboxctl::workspace
