#include "workspace/history.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/names.h"
#include "base/rollback.h"
#include "base/text.h"
#include "workspace/overview.h"
#include "workspace/stored_rows.h"
#include "workspace/text_merge.h"

// An entry is a folder `TIME+KIND+INSTANCE+NAME`. Its file `files` is written last, and makes it count.
namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

constexpr int history_format = 1;
constexpr auto history_kinds = names<HistoryKind>("applied", "undone", "ignored", "checkpoints");
// The list of a checkpoint's files has this name, and then its label.
constexpr std::string_view checkpoint_prefix = "files-";

std::string encode_folders(const std::vector<HistoryFolder>& folders) {
  RowWriter rows{history_format};
  for (const auto& folder : folders) {
    rows.put("folder", folder.root.native(), std::to_string(folder.mount));
    for (const auto& file : folder.files) {
      rows.put(file.is_guarded ? "guarded" : "file", file.path,
               join({to_text(file.kept), to_text(file.replacement), to_text(file.base)}, ","));
    }
  }
  return rows.text();
}

std::vector<HistoryFolder> read_folders(const fs::path& file) {
  std::vector<HistoryFolder> folders;
  for (auto& [kind, path, value] : read_rows(file, history_format)) {
    const auto versions = split(value, ',');
    if (kind == "folder") {
      folders.push_back({path, parse_integer<std::size_t>(value).value_or(0)});
    } else if (!folders.empty() && versions.size() == 3) {
      folders.back().files.push_back({std::move(path), to_version(versions[0]), to_version(versions[1]),
                                      to_version(versions[2]), kind == "guarded"});
    }
  }
  return folders;
}

bool is_whole(const HistoryEntry& entry) { return fs::exists(entry.path / "files"); }

Time time_of(const HistoryEntry& entry) {
  return parse_integer<Time>(split(entry.path.filename().native(), '+').front()).value_or(0);
}

std::uint64_t disk_use_of(const HistoryEntry& entry) {
  const auto status = status_at(AT_FDCWD, entry.contents());
  return status ? static_cast<std::uint64_t>(status->st_blocks) * 512 : 0;
}

}  // namespace

// A small replacement is kept too, as the base from which the user's later edits are merged.
HistoryFile keep_versions(BlobStore& contents, HistoryKind kind, const Changes& changes, const Edit& edit) {
  const auto keep_if_small = [&](const Version& version, const Content& content) {
    if (version && content.bytes.size() <= largest_merged_file && version != unknown_version())
      contents.add(version.id, content.bytes);
  };
  if (kind == HistoryKind::applied || kind == HistoryKind::undone) {
    if (edit.host) contents.add_host_file(changes.host, edit);
    keep_if_small(edit.result, edit.result_content);
    return {edit.path, edit.host, edit.result, edit.base};
  }
  if (edit.guest) contents.add(edit.guest.id, edit.content.bytes);
  if (edit.base_content) {
    keep_if_small(edit.base, *edit.base_content);
  } else if (edit.host && changes.host.size(edit.path) <= largest_merged_file) {
    contents.add_host_file(changes.host, edit);
  }
  return {edit.path, edit.guest, edit.base, edit.base, changes.is_guarded(edit)};
}

void HistoryEntry::mark_restored() const { replace_file(path / "restored", ""); }

HistoryEntry History::add(const HistoryOwner& owner, HistoryKind kind,
                          const std::function<bool(HistoryEntry&, BlobStore&)>& fill) const {
  const auto name =
      join({std::to_string(now()), std::string{history_kinds.of(kind)}, owner.instance, owner.name}, "+");
  HistoryEntry entry{path_ / name, owner, kind};
  make_folder(path_);
  make_folder(entry.path);
  Rollback remove{[&] {
    std::error_code ignored;
    fs::remove_all(entry.path, ignored);
  }};
  BlobStore contents{entry.contents()};
  if (!fill(entry, contents)) return entry;
  contents.sync();
  replace_file(entry.path / "files", encode_folders(entry.folders));
  sync_file_and_folder(entry.path / "files");
  remove.cancel();
  prune();
  return entry;
}

HistoryEntry History::record(const HistoryOwner& owner, HistoryKind kind,
                             const std::vector<MountEdits>& mounts) const {
  return add(owner, kind, [&](HistoryEntry& entry, BlobStore& contents) {
    for (const auto& [mount, changes] : mounts) {
      auto& folder = entry.folders.emplace_back(HistoryFolder{changes->host.root(), mount});
      for (const auto& edit : changes->edits)
        folder.files.push_back(keep_versions(contents, kind, *changes, edit));
    }
    return true;
  });
}

std::vector<std::string> History::record_checkpoints(
    const HistoryOwner& owner, const std::vector<std::string>& labels,
    const std::function<std::vector<HistoryFolder>(const std::string& label, BlobStore&)>& keep) const {
  std::vector<std::string> kept;
  add(owner, HistoryKind::checkpoints, [&](const HistoryEntry& entry, BlobStore& contents) {
    for (const auto& label : labels) {
      auto folders = keep(label, contents);
      std::erase_if(folders, [](const HistoryFolder& folder) { return folder.files.empty(); });
      if (folders.empty()) continue;
      replace_file(entry.path / (std::string{checkpoint_prefix} + label), encode_folders(folders));
      kept.push_back(label);
    }
    return !kept.empty();
  });
  return kept;
}

HistoryEntry History::find_checkpoint(const HistoryOwner& owner, const std::string& label) const {
  auto entry = find(owner.instance, HistoryKind::checkpoints);
  std::vector<std::string> labels;
  for (const auto& file : entry ? fs::directory_iterator{entry->path} : fs::directory_iterator{}) {
    if (const auto name = file.path().filename().string(); name.starts_with(checkpoint_prefix))
      labels.push_back(name.substr(checkpoint_prefix.size()));
  }
  if (entry && std::ranges::count(labels, label) > 0) {
    entry->folders = read_folders(entry->path / (std::string{checkpoint_prefix} + label));
    return std::move(*entry);
  }
  std::ranges::sort(labels);
  fail(ErrorCode::not_found,
       "the undo history has no checkpoint " + in_quotes(printable(label)) + " of " + in_quotes(owner.name),
       labels.empty() ? "none of its checkpoints held unapplied work"
                      : "name one of these:" + list_paths(labels));
}

std::vector<HistoryEntry> History::list() const {
  std::vector<HistoryEntry> entries;
  std::error_code missing;
  for (const auto& folder : fs::directory_iterator{path_, missing}) {
    const auto name = folder.path().filename().string();
    const auto parts = split(name, '+');
    if (const auto kind = parts.size() == 4 ? history_kinds.find(parts[1]) : std::nullopt)
      entries.push_back({folder.path(), {std::string{parts[3]}, std::string{parts[2]}}, *kind});
  }
  std::ranges::sort(entries, std::greater{}, &HistoryEntry::path);
  return entries;
}

std::optional<HistoryOwner> History::owner_named(const std::string& name,
                                                 std::optional<HistoryKind> kind) const {
  for (const auto& entry : list()) {
    const auto& owner = entry.owner;
    const bool has_name = name == owner.name || name == owner.name_with_suffix();
    if (has_name && kind.value_or(entry.kind) == entry.kind && is_whole(entry)) return owner;
  }
  return std::nullopt;
}

std::optional<HistoryEntry> History::find(const std::string& instance, HistoryKind kind) const {
  for (auto& entry : list()) {
    if (entry.owner.instance != instance || entry.kind != kind) continue;
    if (!is_whole(entry) || fs::exists(entry.path / "restored")) continue;
    entry.folders = read_folders(entry.path / "files");
    return entry;
  }
  return std::nullopt;
}

// An entry that is not whole may still be being written, so only its age removes it.
void History::prune() const {
  const auto oldest = now() - std::chrono::nanoseconds{history_age_limit}.count();
  std::uint64_t size = 0;
  for (const auto& entry : list()) {
    const bool is_newest = size == 0;
    if (is_whole(entry)) size += disk_use_of(entry);
    const bool is_too_much = is_whole(entry) && !is_newest && size > history_size_limit;
    std::error_code removed_by_another;
    if (is_too_much || time_of(entry) < oldest) fs::remove_all(entry.path, removed_by_another);
  }
}

}  // namespace sandboxctl::workspace
