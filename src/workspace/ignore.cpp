#include "workspace/ignore.h"

#include <cctype>

#include <sandboxctl/units.h>

#include "base/environment.h"
#include "base/folder.h"
#include "base/text.h"
#include "document/lines.h"
#include "document/source_file.h"
#include "workspace/glob.h"

namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

std::string read_at(const UniqueFd& folder, const std::string& name) {
  const auto file = folder ? open_regular_at(folder.get(), name) : UniqueFd{};
  return file ? read_from_start(file.get(), 16 * MiB) : "";
}

// Only a symbol needs an escape, so before anything else a backslash is Windows' separator.
bool has_windows_separator(std::string_view pattern) {
  for (auto at = pattern.find('\\'); at != std::string_view::npos; at = pattern.find('\\', at + 2)) {
    const auto next = static_cast<unsigned char>(at + 1 < pattern.size() ? pattern[at + 1] : 'a');
    if (std::isalnum(next) != 0 || next == '_' || next >= 0x80) return true;
  }
  return false;
}

fs::path users_ignore_file(const Repository& repository) {
  const auto named = repository.try_git({"config", "--path", "core.excludesFile"}).out;
  if (!named.empty()) return repository.top() / trim(named);
  return variable("XDG_CONFIG_HOME").value_or(variable("HOME").value_or("") + "/.config") + "/git/ignore";
}

}  // namespace

IgnoreFile::IgnoreFile(std::string_view text) {
  for (auto line : split(without_bom(text), '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (line.empty() || line.starts_with('#')) continue;

    Pattern pattern{.parts = {}, .ignores = !line.starts_with('!'), .folders_only = line.ends_with('/')};
    line.remove_prefix(pattern.ignores ? 0 : 1);
    line.remove_suffix(pattern.folders_only ? 1 : 0);
    pattern.is_anchored = contains(line, "/");
    for (const auto part : split(line.substr(line.starts_with('/') ? 1 : 0), '/'))
      pattern.parts.emplace_back(part);
    // At the end it stands for at least one name.
    if (pattern.is_anchored && pattern.parts.back() == "**") pattern.parts.emplace_back("*");
    patterns_.push_back(std::move(pattern));
  }
}

IgnoreFile IgnoreFile::as_meant(std::string_view text, const fs::path& file) {
  const auto lines = document::lines_of(text);
  document::require_utf8(lines, file);
  std::string patterns;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    std::string line{lines[at].ends_with("\\ ") ? lines[at] : document::trim_blanks(lines[at])};
    if (line.starts_with('#')) continue;
    if (has_windows_separator(line))
      document::fail_at(file, at + 1, "a backslash does not separate folders here", "write '/'");
    if (contains(line, " # ")) {
      document::fail_at(file, at + 1, "a comment cannot follow a pattern",
                        "give it a line of its own, or write '\\#' if it is part of a name");
    }
    if (line.size() > 1 && (line.front() == '"' || line.front() == '\'') && line.back() == line.front())
      document::fail_at(file, at + 1, "the quotes would be part of the name", "leave them out");
    if (const auto bracket = line.rfind('['); bracket != std::string::npos &&
                                              line.find(']', bracket) == std::string::npos &&
                                              !contains(line, "\\["))
      document::fail_at(file, at + 1, "a '[' is never closed",
                        "close it, or write '\\[' if it is part of a name");
    if (file.is_absolute() && line.starts_with(file.parent_path().native() + "/"))
      document::fail_at(file, at + 1, "a pattern counts from this file's folder",
                        "leave out the path of that folder");
    if (line.starts_with("./") || line.starts_with("!./")) line.erase(line.find('.'), 1);
    patterns.append(line).append("\n");
  }
  return IgnoreFile{patterns};
}

IgnoreFile read_sandboxignore(const HostTree& host, const std::string& folder) {
  constexpr auto name = ".sandboxignore";
  return IgnoreFile::as_meant(read_at(host.folder(folder), name), host.root() / folder / name);
}

std::optional<bool> IgnoreFile::verdict(std::string_view path, bool is_folder) const {
  if (patterns_.empty()) return std::nullopt;
  const auto names = split(path, '/');
  for (auto index = patterns_.size(); index-- > 0;) {
    const auto& pattern = patterns_[index];
    if (pattern.folders_only && !is_folder) continue;
    if (pattern.is_anchored ? matches_path(pattern.parts, names)
                            : matches_name(pattern.parts[0], names.back())) {
      return pattern.ignores;
    }
  }
  return std::nullopt;
}

IgnoreRules::IgnoreRules(const HostTree& host, std::map<std::string, std::string> gitignores)
    : host_(host), gitignores_(std::move(gitignores)), repository_(Repository::holding(host.root())) {
  read_outer_files();
}

void IgnoreRules::read_outer_files() {
  if (!repository_) return;
  const auto& top = repository_->top();
  const auto add = [&](const fs::path& file, const fs::path& base) {
    const auto prefix = base == host_.root() ? "" : host_.root().lexically_relative(base).string();
    outer_files_.push_back({prefix, IgnoreFile{read_whole_file(file).value_or("")}});
  };
  for (auto folder = host_.root(); folder != top;) {
    folder = folder.parent_path();
    add(folder / ".gitignore", folder);
  }
  add(repository_->common_folder() / "info/exclude", top);
  add(users_ignore_file(*repository_), top);

  // A repository that ignores the mounted folder, as one of dotfiles may, has nothing to say about it.
  for (const auto& outer : outer_files_) {
    for (auto path = outer.prefix; !path.empty(); path = parent_path(path)) {
      if (!outer.file.verdict(path, true).value_or(false)) continue;
      outer_files_.clear();
      return;
    }
  }
}

const IgnoreRules::Files& IgnoreRules::files_in(const std::string& folder) {
  if (const auto known = files_.find(folder); known != files_.end()) return known->second;
  const auto replaced = gitignores_.find(folder);
  const auto gits =
      replaced != gitignores_.end() ? replaced->second : read_at(host_.folder(folder), ".gitignore");
  return files_[folder] = {read_sandboxignore(host_, folder), IgnoreFile{gits}};
}

std::optional<bool> IgnoreRules::nearest_verdict(IgnoreFile Files::* kind, const std::string& path,
                                                 bool is_folder) {
  for (auto folder = path; !folder.empty();) {
    folder = parent_path(folder);
    const auto inner = std::string_view{path}.substr(folder.empty() ? 0 : folder.size() + 1);
    if (const auto verdict = (files_in(folder).*kind).verdict(inner, is_folder)) return verdict;
  }
  if (kind == &Files::ours) return std::nullopt;
  for (const auto& outer : outer_files_) {
    if (const auto verdict = outer.file.verdict(child_path(outer.prefix, path), is_folder)) return verdict;
  }
  return std::nullopt;
}

IgnoreRules::State IgnoreRules::state_of(const std::string& path, bool is_folder) {
  if (path.empty()) return State::kept;
  const auto parent = parent_path(path);
  if (!folder_states_.contains(parent)) folder_states_.emplace(parent, state_of(parent, true));
  const auto inherited = folder_states_.at(parent);
  if (inherited == State::ignored_by_us) return inherited;
  if (const auto ours = nearest_verdict(&Files::ours, path, is_folder)) {
    return *ours ? State::ignored_by_us : State::kept;
  }
  if (inherited == State::ignored_by_git) return inherited;
  return nearest_verdict(&Files::gits, path, is_folder).value_or(false) ? State::ignored_by_git : State::kept;
}

// A folder counts if it holds a tracked file.
bool IgnoreRules::is_tracked(const std::string& path) {
  if (!repository_) return false;
  if (!tracked_) {
    tracked_.emplace();
    const auto listed = repository_->try_git(
        {"-C", host_.root(), "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"});
    for (const auto file : split(listed.out, '\0')) {
      for (std::string inner{file}; tracked_->insert(inner).second;) inner = parent_path(inner);
    }
  }
  return tracked_->contains(path);
}

bool IgnoreRules::ignores(const std::string& path, bool is_folder) {
  const auto state = state_of(path, is_folder);
  return state == State::ignored_by_us || (state == State::ignored_by_git && !is_tracked(path));
}

bool IgnoreRules::insists_on(const std::string& path) {
  return !nearest_verdict(&Files::ours, path, false).value_or(true);
}

}  // namespace sandboxctl::workspace
