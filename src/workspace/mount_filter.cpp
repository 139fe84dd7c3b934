#include "workspace/mount_filter.h"

#include <algorithm>
#include <array>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "workspace/git_config.h"
#include "workspace/repository.h"
#include "workspace/secret_files.h"
#include "workspace/start/file_copies.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::size_t max_named = 8;

void add_line(std::vector<std::string>& lines, const std::string& what, std::vector<std::string> paths) {
  if (paths.empty()) return;
  const auto more =
      paths.size() > max_named ? " and " + std::to_string(paths.size() - max_named) + " more" : "";
  paths.resize(std::min(paths.size(), max_named));
  lines.push_back(what + ": " + printable(join(paths, ", ")) + more);
}

}  // namespace

MountFilter::MountFilter(const HostTree& host, const Tracked& tracked, const Indexes& indexes)
    : host_(host),
      tracked_(tracked),
      indexes_(indexes),
      ignore_(host),
      shown_(IgnoreFile::as_meant(join(tracked.shown_secrets, "\n"), "--show-secret")) {
  const auto around = Repository::holding(host.root());
  for (auto folder = host.root(); around && folder != around->top();) {
    folder = folder.parent_path();
    const auto text = read_whole_file(folder / ".sandboxignore");
    if (!text) continue;
    outer_.emplace_back(host.root().lexically_relative(folder),
                        IgnoreFile::as_meant(*text, folder / ".sandboxignore"));
    may_have_sandboxignore_ = true;
  }
}

// A folder counts if it holds a tracked file.
bool MountFilter::is_in_an_index(const std::string& path, bool is_folder) const {
  for (const auto& [top, index] : indexes_) {
    if (!top.empty() && (top == path || !is_at_or_below(path, top))) continue;
    const auto inner = std::string_view{path}.substr(top.empty() ? 0 : top.size() + 1);
    if (index.find(inner) != nullptr || (is_folder && index.has_below(std::string{inner}))) return true;
  }
  return false;
}

// The folders above it have been kept.
bool MountFilter::is_named_by_sandboxignore(const std::string& path, bool is_folder) {
  for (auto folder = path; may_have_sandboxignore_ && !folder.empty();) {
    folder = parent_path(folder);
    const auto [file, is_new] = sandboxignores_.try_emplace(folder);
    if (is_new) file->second = read_sandboxignore(host_, folder);
    const auto inner = std::string_view{path}.substr(folder.empty() ? 0 : folder.size() + 1);
    if (const auto verdict = file->second.verdict(inner, is_folder)) return *verdict;
  }
  for (const auto& [prefix, file] : outer_) {
    if (const auto verdict = file.verdict(child_path(prefix, path), is_folder)) return *verdict;
  }
  return false;
}

// A pattern that names a folder shows all that is in it.
bool MountFilter::is_shown(const std::string& path, bool is_folder) const {
  for (auto above = path; !tracked_.shown_secrets.empty() && !above.empty(); above = parent_path(above)) {
    if (const auto verdict = shown_.verdict(above, is_folder || above != path)) return *verdict;
  }
  return false;
}

// Git's history shows a tracked file anyway, and the agent's next commit would delete one that was hidden.
bool MountFilter::is_secret(int folder, const std::string& path) {
  const auto name = last_name(path);
  if (!may_hold_private_key(name) && !has_secret_name(name)) return false;
  return !is_in_an_index(path, false) && is_secret_file(folder, name) &&
         std::ranges::none_of(split(path, '/'), holds_packages) && !ignore_.insists_on(path);
}

// This and the next give the list that is to name it.
std::vector<std::string>* MountFilter::reason_to_hide(int folder, const std::string& path, bool is_folder) {
  if (is_shown(path, is_folder)) return nullptr;
  if (!is_folder && is_secret(folder, path)) return &secrets_;
  if (!is_named_by_sandboxignore(path, is_folder)) return nullptr;
  return is_in_an_index(path, is_folder) ? &tracked_ignored_ : &ignored_;
}

std::vector<std::string>* MountFilter::reason_to_leave_out(const tree::Found& found) {
  const auto& path = found.entry.path;
  const bool is_folder = found.entry.is_folder();
  if (found.entry.kind == tree::Kind::special) return &specials_;
  if (is_git_path(path))
    return has_secret_name(found.name) && !contains(path, "/refs/") ? &secrets_ : nullptr;
  if (auto* const list = reason_to_hide(found.folder, path, is_folder)) return list;
  if (tracked_.copies_all || is_shown(path, is_folder) || is_in_an_index(path, is_folder)) return nullptr;
  return ignore_.ignores(path, is_folder) ? &ignored_ : nullptr;
}

bool MountFilter::hides_folder(const std::string& path) {
  may_have_sandboxignore_ = true;
  for (auto above = path; !above.empty(); above = parent_path(above)) {
    if (reason_to_hide(-1, above, true) != nullptr) return true;
  }
  return false;
}

bool MountFilter::hides_file(int folder, const std::string& path) {
  return hides_folder(parent_path(path)) || reason_to_hide(folder, path, false) != nullptr;
}

bool MountFilter::needs_scan(const std::string& folder) const {
  for (auto above = folder; !above.empty(); above = parent_path(above)) {
    if (hidden_.contains(above) || (!may_have_sandboxignore_ && holds_packages(last_name(above))))
      return false;
  }
  return !tracked_.covers(folder);
}

void MountFilter::scan(int descriptor, const std::string& folder, const std::vector<FolderEntry>& entries) {
  may_have_sandboxignore_ |= std::ranges::binary_search(entries, ".sandboxignore", {}, &FolderEntry::name);
  for (const auto& [name, is_folder] : entries) {
    if (name == ".git") continue;
    if (!may_have_sandboxignore_ && (is_folder || (!may_hold_private_key(name) && !has_secret_name(name))))
      continue;
    const auto path = child_path(folder, name);
    // Another mount needs the folders that lead to it.
    const auto leads_to = [&](const std::string& point) { return is_at_or_below(point, path); };
    if (std::ranges::any_of(tracked_.covered, leads_to)) continue;
    auto* const list = reason_to_hide(descriptor, path, is_folder);
    if (list == nullptr) continue;
    list->push_back(path + (is_folder ? "/" : ""));
    hidden_.insert(path);
  }
}

bool MountFilter::keeps(const tree::Found& found) {
  const auto& entry = found.entry;
  if (tracked_.covers(entry.path)) return false;
  auto* const list = reason_to_leave_out(found);
  if (list != nullptr) list->push_back(entry.path + (entry.is_folder() ? "/" : ""));
  return list == nullptr;
}

// This is for a git folder that is mounted by itself, as one in a work tree is replaced.
std::optional<std::string> MountFilter::rewrite(const tree::Found& found) {
  const bool is_config = found.name == "config" || found.name == "config.worktree";
  if (!is_config || tracked_.copies_all || !is_git_path((tracked_.mount.host / found.entry.path).native()))
    return std::nullopt;
  const auto config = read_from_start(open_regular_at(found.folder, found.name).get());
  auto clean = without_credentials(config);
  if (clean != config) configs_.push_back(found.entry.path);
  return clean;
}

std::vector<std::string> MountFilter::report() const {
  std::vector<std::string> lines;
  add_line(lines, "secrets", secrets_);
  if (!lines.empty()) lines.back() += "; --show-secret PATTERN gives one to the agent";
  add_line(lines, "what .sandboxignore names, but git's history still shows", tracked_ignored_);
  add_line(lines, "the credentials in", configs_);
  add_line(lines, tracked_.is_overlay() ? "what .sandboxignore names" : "what is ignored", ignored_);
  add_line(lines, "devices, pipes and sockets", specials_);
  return lines;
}

}  // namespace sandboxctl::workspace
