#include "lifecycle/work/history.h"

#include "base/text.h"
#include "workspace/apply.h"
#include "workspace/history_changes.h"
#include "workspace/mount_apply.h"
#include "workspace/shown.h"

namespace sandboxctl::lifecycle {

using workspace::HistoryKind;

void WorkHistory::open(std::optional<workspace::HistoryEntry> found) {
  if (!found) return;
  const auto& entry = entries_.emplace_back(std::move(*found));
  for (const auto& folder : entry.folders) {
    if (!is_directory(folder.root))
      fail(ErrorCode::not_found, "the folder " + folder.root.string() + " is gone",
           "make it again, even empty");
    folders_.push_back({&entry, &folder, {workspace::HostTree{folder.root}}});
  }
}

void WorkHistory::open_unapplied(const Selection& selection) {
  if (label_) return open(history_.find_checkpoint(owner_, *label_));
  open(HistoryKind::undone);
  if (selection.all) open(HistoryKind::ignored);
  if (!folders_.empty()) return;
  const bool has_ignored = history_.find(owner_.instance, HistoryKind::ignored).has_value();
  fail(ErrorCode::sandbox_not_found, "there is no sandbox " + in_quotes(owner_.name) + " any more",
       has_ignored ? "add --all for its ignored files, which the undo history still has"
                   : "it has no unapplied work; list the sandboxes with: sandboxctl ls");
}

workspace::Overview WorkHistory::find(const Selection& selection) {
  std::vector<const workspace::Changes*> all;
  for (const auto& folder : folders_) all.push_back(&folder.changes);
  workspace::Overview overview{all, selection.paths};
  for (auto& [entry, stored, changes] : folders_) {
    if (const auto paths = overview.selected_in(changes))
      find_history_changes(*entry, *stored, *paths, changes);
  }
  return overview;
}

std::optional<workspace::HistoryEntry> WorkHistory::record(HistoryKind kind) const {
  std::vector<workspace::MountEdits> edited;
  for (const auto& folder : folders_) {
    if (!folder.changes.edits.empty()) edited.push_back({folder.stored->mount, &folder.changes});
  }
  return edited.empty() ? std::nullopt : std::optional{history_.record(owner_, kind, edited)};
}

void WorkHistory::write(const Selection& selection) const {
  for (const auto& folder : folders_) write_edits(folder.changes);
  if (!selection.paths.empty() || label_) return;
  // Recording may have pruned an old entry.
  for (const auto& entry : entries_) {
    if (exists(entry.path)) entry.mark_restored();
  }
}

Diff WorkHistory::diff(const DiffOptions& options) {
  if (!options.since.empty())
    fail(ErrorCode::sandbox_not_found, "there is no sandbox " + in_quotes(owner_.name) + " any more",
         "see a checkpoint's unapplied work with 'sandboxctl diff " + owner_.name + "@LABEL'");
  open_unapplied(options.select);
  return find(options.select).describe(options.detail);
}

Diff WorkHistory::apply(const ApplyOptions& options) {
  open_unapplied(options.select);
  const auto overview = find(options.select);
  overview.require_applicable(options.force, "name the other paths, or take the agent's side with --force");
  if (!options.dry_run) {
    record(HistoryKind::applied);
    write(options.select);
  }
  return overview.describe(Detail::names);
}

// A sandbox that still exists takes its work back first, so that no kill leaves it counted as applied.
Diff WorkHistory::undo(const ApplyOptions& options) {
  const auto sandbox = context_.state.of(owner_.instance);
  const auto lock = sandbox.has_record() ? sandbox.lock() : UniqueFd{};
  open(HistoryKind::applied);
  if (folders_.empty()) {
    fail(ErrorCode::not_found, in_quotes(owner_.name) + " has no apply to undo",
         "the undo history keeps each for a week, and within " + format_size(workspace::history_size_limit));
  }
  const auto overview = find(options.select);
  overview.require_applicable(false, "you have changed them since; move them away, or name the other paths");
  if (options.dry_run) return overview.describe(Detail::names);

  const auto taken_back = record(HistoryKind::undone);
  if (sandbox.has_record()) {
    for (const auto& folder : folders_) {
      const auto state = sandbox.mounts().state_of(folder.stored->mount);
      workspace::forget_shown(state);
      unapply(state, folder.stored->files, folder.changes);
    }
    if (taken_back) taken_back->mark_restored();
  }
  write(options.select);
  return overview.describe(Detail::names);
}

}  // namespace sandboxctl::lifecycle
