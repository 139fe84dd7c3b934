#include "lifecycle/work/session.h"

#include <algorithm>

#include "base/text.h"
#include "lifecycle/work/session_mount.h"
#include "workspace/git/landed_files.h"
#include "workspace/mount_apply.h"
#include "workspace/repository.h"
#include "workspace/shown.h"

namespace sandboxctl::lifecycle {
namespace {

std::string conflict_hint(const std::string& name) {
  return "see them with 'sandboxctl diff " + name +
         "'; then apply the other paths by name, take the agent's side "
         "with apply --force, or get its files with 'sandboxctl export " +
         name + " DIR'. If it has committed them, 'sandboxctl merge " + name + "' goes by the commits";
}

}  // namespace

WorkspaceSession::WorkspaceSession(WorkAccess& access) : access_(access) {}

WorkspaceSession::~WorkspaceSession() = default;

std::list<WorkspaceSession::Mount>& WorkspaceSession::mounts() {
  if (guest_ || access_.tracked().empty()) return mounts_;
  const auto list_with_marks = [this](const auto& tracked) { return access_.list_layer_with_marks(tracked); };
  const auto& guest =
      guest_.emplace(workspace::Guest{access_.client(), list_with_marks, access_.is_running()});
  for (const auto& tracked : access_.tracked()) mounts_.emplace_back(guest, tracked);
  return mounts_;
}

void WorkspaceSession::freeze() {
  if (!freeze_ && !access_.tracked().empty() && access_.is_running()) freeze_.emplace(access_.client());
}

std::optional<std::uint64_t> WorkspaceSession::actions() {
  return access_.is_running() ? access_.client().health().actions : std::nullopt;
}

workspace::Overview WorkspaceSession::select(const Selection& selection) {
  if (mounts().empty()) {
    fail(ErrorCode::unsupported, "the sandbox " + in_quotes(access_.name()) + " has no cow or copy mount",
         "start one with --mount DIR; what is written to an rw mount is on the host already");
  }
  std::vector<const workspace::Changes*> folders;
  for (const auto& mount : mounts_) folders.push_back(&mount.files.changes);
  return {folders, selection.paths};
}

workspace::Overview WorkspaceSession::find(const Selection& selection) {
  auto overview = select(selection);
  for (auto& mount : mounts_) {
    const auto paths = overview.selected_in(mount.files.changes);
    if (!paths) continue;
    mount.classify();
    mount.files.find({*paths, selection.all, selection.max_size});
  }
  if (freeze_) freeze_->require_held();
  return overview;
}

Diff WorkspaceSession::describe(const workspace::Overview& overview, Detail detail) const {
  auto diff = overview.describe(detail);
  for (const auto& mount : mounts_) {
    for (auto& group : group_ignored(mount.files.ignored, mount.files.layer)) {
      group.path = overview.shown_path(mount.files.changes, group.path);
      diff.ignored.push_back(std::move(group));
    }
  }
  return diff;
}

// A server of the first release cannot say whether a command has run, so its diffs hold no apply back.
Diff WorkspaceSession::diff(const DiffOptions& options) {
  if (!options.since.empty()) return diff_since(options);
  const auto count = access_.tracked().empty() ? std::nullopt : actions();
  const auto overview = find(options.select);
  auto diff = describe(overview, options.detail);
  for (const auto& mount : mounts_) {
    const auto paths = overview.selected_in(mount.files.changes);
    if (paths && (count || !access_.is_running()))
      workspace::note_shown(mount.files.tracked.state, count, {*paths, options.select.all},
                            mount.files.changes);
  }
  return diff;
}

void WorkspaceSession::require_as_shown(const workspace::Overview& overview) {
  const auto count = actions();
  std::vector<std::string> paths;
  for (const auto& mount : mounts_) {
    for (const auto& path :
         workspace::changed_since_shown(mount.files.tracked.state, count, mount.files.changes))
      paths.push_back(overview.shown_path(mount.files.changes, path));
  }
  if (paths.empty()) return;
  fail(ErrorCode::conflict,
       "nothing was written, because the sandbox has changed these since the last diff:" +
           workspace::list_paths(paths),
       "look again with 'sandboxctl diff " + access_.name() + "'; a background job may still be writing");
}

void WorkspaceSession::require_folders() {
  for (const auto& mount : mounts()) {
    const auto& host = mount.files.changes.host;
    if (!host.is_missing()) continue;
    fail(ErrorCode::not_found, "the folder " + host.root().string() + " is gone",
         "put it back, or take the work out with 'sandboxctl export " + access_.name() + " DIR'");
  }
}

// A moved file is written back into the sandbox, which must not race with the agent's own writes to it.
void WorkspaceSession::write_changes() {
  const auto has_moves = [](const Mount& mount) { return !mount.files.layer.moved_folders.empty(); };
  if (std::ranges::none_of(mounts_, has_moves)) freeze_.reset();

  std::vector<workspace::MountEdits> edited;
  for (const auto& mount : mounts_) {
    if (!mount.files.changes.edits.empty())
      edited.push_back({mount.files.tracked.index, &mount.files.changes});
  }
  if (!edited.empty()) {
    workspace::History{access_.context().state.path()}.record({access_.name(), access_.instance()},
                                                              workspace::HistoryKind::applied, edited);
  }
  for (auto& mount : mounts_) workspace::apply_to_host(mount.files);
  freeze_.reset();
}

Diff WorkspaceSession::apply(const ApplyOptions& options) {
  freeze();
  const auto overview = find(options.select);
  require_as_shown(overview);
  require_folders();
  overview.require_applicable(options.force, conflict_hint(access_.name()));
  if (!options.dry_run) write_changes();
  return describe(overview, Detail::names);
}

std::vector<FetchedRef> WorkspaceSession::fetch_commits() {
  std::vector<FetchedRef> fetched;
  for (auto& mount : mounts())
    std::ranges::move(mount.git.fetch(access_.name()), std::back_inserter(fetched));
  return fetched;
}

std::vector<FetchedRef> WorkspaceSession::fetch() {
  freeze();
  auto fetched = fetch_commits();
  for (const auto& mount : mounts_) {
    for (const auto& file : mount.git.guarded_in_fetched()) {
      access_.context().emit(EventLevel::warning, "the fetched commits change " + printable(file.native()) +
                                                      ", which the sandbox was started from");
    }
  }
  return fetched;
}

// Both halves are checked before either is written. If it is killed between them, a second run moves the
// branch.
MergeResult WorkspaceSession::merge(const MergeOptions& options) {
  const auto is_in_repository = [](const auto& one) {
    return workspace::Repository::holding(one.mount.host).has_value();
  };
  if (!options.branch.empty() && std::ranges::none_of(access_.tracked(), is_in_repository))
    fail(ErrorCode::invalid_argument, "no mounted folder is in a repository", "leave out --branch");
  freeze();
  const auto overview = find({});
  require_as_shown(overview);
  require_folders();
  MergeResult result{.fetched = fetch_commits()};
  std::vector<workspace::MergePlan> plans;
  std::vector<std::string> unexplained;
  for (auto& mount : mounts_) {
    for (const auto& merge : plans.emplace_back(mount.git.plan_merge(options.branch)).merges()) {
      for (const auto& path : follow_merge(merge, mount.files))
        unexplained.push_back(overview.shown_path(mount.files.changes, path));
    }
  }
  overview.require_applicable(false, conflict_hint(access_.name()));
  write_changes();
  for (auto& plan : plans) std::ranges::move(plan.commit(), std::back_inserter(result.merged));
  if (!unexplained.empty()) {
    access_.context().emit(
        EventLevel::warning,
        "the agent's commits change these, but its files do not, so they now differ from HEAD:" +
            workspace::list_paths(unexplained));
  }
  result.applied = describe(overview, Detail::names);
  return result;
}

}  // namespace sandboxctl::lifecycle
