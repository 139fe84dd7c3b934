#include "workspace/overview.h"

#include <algorithm>

#include "base/error.h"
#include "base/folder.h"
#include "base/names.h"
#include "base/text.h"
#include "workspace/apply.h"
#include "workspace/mounts.h"
#include "workspace/patch.h"

namespace sandboxctl {
namespace workspace {
namespace {

namespace fs = std::filesystem;

// `git apply` takes no more than 1 GiB.
constexpr std::uint64_t largest_patch = 1 * GiB, largest_compared = 512 * MiB;
constexpr std::size_t max_paths_named = 50;

std::string path_from_root(const fs::path& path, const fs::path& root) {
  auto inner = (root / path / "").lexically_normal().parent_path().lexically_relative(root).string();
  return inner == "." ? "" : inner;
}

// Gives nothing if none of the paths touches the mount.
std::optional<std::vector<std::string>> paths_in(const std::string& mount,
                                                 const std::vector<std::string>& paths) {
  std::vector<std::string> inner;
  for (const auto& path : paths) {
    if (is_at_or_below(mount, path)) return std::vector<std::string>{};
    if (is_at_or_below(path, mount)) inner.push_back(path.substr(mount.empty() ? 0 : mount.size() + 1));
  }
  return paths.empty() || !inner.empty() ? std::optional{inner} : std::nullopt;
}

[[noreturn]] void refuse_patch(const Change& change) {
  fail(ErrorCode::limit_exceeded, in_quotes(printable(change.path)) + " makes the patch too large for git",
       "use --stat, or name other paths; apply has no such limit");
}

void add_difference(Change& change, const Changes& folder, const Edit& edit, Detail detail) {
  if (!change.renamed_from.empty() && detail == Detail::patch)
    change.patch = rename_patch(change.renamed_from, change.path);
  if (!change.renamed_from.empty() || !change.renamed_to.empty()) return;

  const bool is_on_host = edit.base && !edit.base_content;
  const auto kept = edit.base_content.value_or(Content{}).bytes;
  if (std::max<std::uint64_t>(edit.content.bytes.size(),
                              is_on_host ? folder.host.size(edit.path) : kept.size()) > largest_compared) {
    if (detail == Detail::patch) refuse_patch(change);
    change.binary = true;
    return;
  }
  const auto hosts = is_on_host ? folder.host.content(edit.path) : "";
  add_detail(change, {edit.base, is_on_host ? hosts : kept}, {edit.guest, edit.content.bytes}, detail);
}

ChangeKind kind_of(const Edit& edit) {
  if (!edit.guest) return ChangeKind::deleted;
  return edit.base ? ChangeKind::modified : ChangeKind::added;
}

}  // namespace

Overview::Overview(std::vector<const Changes*> folders, const std::vector<std::string>& selected_paths)
    : root_(folders.front()->host.root()), folders_(std::move(folders)) {
  for (const auto* folder : folders_) {
    while (!is_within(folder->host.root(), root_)) root_ = root_.parent_path();
  }
  for (const auto& path : selected_paths) selected_.push_back(path_from_root(path, root_));
}

std::optional<std::vector<std::string>> Overview::selected_in(const Changes& folder) const {
  return paths_in(shown_path(folder, ""), selected_);
}

std::string Overview::shown_path(const Changes& folder, const std::string& path) const {
  return child_path(folder.host.root() == root_ ? "" : folder.host.root().lexically_relative(root_).string(),
                    path);
}

Diff Overview::describe(Detail detail) const {
  Diff diff{.root = root_};
  std::uint64_t patch_size = 0;
  for (const auto* folder : folders_) {
    const auto if_any = [&](const std::string& path) {
      return path.empty() ? path : shown_path(*folder, path);
    };
    for (const auto& edit : folder->edits) {
      auto& change = diff.changes.emplace_back(Change{.path = shown_path(*folder, edit.path),
                                                      .kind = kind_of(edit),
                                                      .old_mode = edit.base.mode,
                                                      .new_mode = edit.guest.mode,
                                                      .conflict = edit.conflict || folder->is_guarded(edit),
                                                      .renamed_from = if_any(edit.renamed_from),
                                                      .renamed_to = if_any(edit.renamed_to)});
      if (detail != Detail::names) add_difference(change, *folder, edit, detail);
      patch_size += change.patch.size();
      if (patch_size > largest_patch) refuse_patch(change);
    }
  }
  std::ranges::sort(diff.changes, {}, &Change::path);
  return diff;
}

void Overview::require_selected_paths() const {
  auto unmatched = selected_;
  for (const auto* folder : folders_) {
    const auto match = [&](const std::string& path) {
      std::erase_if(unmatched,
                    [&](auto& chosen) { return is_at_or_below(shown_path(*folder, path), chosen); });
    };
    match("");
    for (const auto& edit : folder->alike) match(edit.path);
    for (const auto& edit : folder->edits) match(edit.path);
    for (const auto& path : folder->applied) match(path);
  }
  if (unmatched.empty()) return;
  fail(ErrorCode::not_found, "there is no change at " + in_quotes(printable(unmatched.front())),
       "name paths as diff shows them; an ignored one needs --all");
}

void Overview::require_applicable(bool force, const std::string& hint) const {
  require_selected_paths();
  std::vector<std::string> conflicts;
  for (const auto* folder : folders_) {
    for (const auto& edit : folder->edits) {
      if (force || (!edit.conflict && !folder->is_guarded(edit))) continue;
      conflicts.push_back(shown_path(*folder, edit.path) +
                          (edit.conflict ? "" : " (the sandbox was started from this file)"));
    }
  }
  if (const auto count = conflicts.size(); count > 0) {
    fail(ErrorCode::conflict,
         "nothing was written, because of " + std::to_string(count) +
             (count == 1 ? " conflict" : " conflicts") + " with the host's files:" + list_paths(conflicts),
         hint);
  }
  for (const auto* folder : folders_) require_room(*folder);
}

std::string list_paths(std::vector<std::string> paths) {
  paths.resize(std::min(paths.size(), max_paths_named));
  return "\n  " + printable(join(paths, "\n  "));
}

}  // namespace workspace

std::string_view to_string(ChangeKind kind) {
  return names<ChangeKind>("added", "modified", "deleted").of(kind);
}

std::string to_string(const IgnoredPath& ignored) {
  const auto files = std::to_string(ignored.files) + (ignored.files == 1 ? " file, " : " files, ");
  return printable(ignored.path) + " (" + (ignored.path.ends_with('/') ? files : "") +
         format_size(ignored.bytes) + ")";
}

std::string Diff::patch() const {
  std::string text;
  for (const auto& change : changes) text += change.patch;
  return text;
}

}  // namespace sandboxctl
