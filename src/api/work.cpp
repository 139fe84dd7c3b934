// The calls of Manager and Sandbox that are about the agent's work.
#include "backend/labels.h"
#include "base/text.h"
#include "lifecycle/work/history.h"
#include "lifecycle/work/session.h"

namespace sandboxctl {
namespace {

using lifecycle::WorkAccess;
using lifecycle::WorkHistory;
using lifecycle::WorkspaceSession;

workspace::HistoryOwner owner_of_checkpoint(const Manager::Context& context, const std::string& name) {
  const workspace::History history{context.state.path()};
  const auto owner = history.owner_named(name, workspace::HistoryKind::checkpoints);
  if (owner && history.find(owner->instance, workspace::HistoryKind::checkpoints)) return *owner;
  fail(ErrorCode::not_found,
       "the undo history has no checkpoint of a stopped sandbox " + in_quotes(printable(name)),
       "for a sandbox that exists, use 'diff --since LABEL', 'rollback' or 'fork --from LABEL'");
}

// A name that no sandbox has may still have work in the undo history.
template <typename FromSandbox, typename FromHistory>
auto from_sandbox_or_history(const Manager::Context& context, const std::string& name,
                             FromSandbox from_sandbox, FromHistory from_history) {
  if (const auto at = name.find('@'); at != std::string::npos)
    return from_history(
        WorkHistory{context, owner_of_checkpoint(context, name.substr(0, at)), name.substr(at + 1)});
  std::optional<WorkAccess> access;
  try {
    access.emplace(context, name);
  } catch (const SandboxError& error) {
    const auto owner = workspace::History{context.state.path()}.owner_named(name);
    if (error.code() != ErrorCode::sandbox_not_found || !owner) throw;
    return from_history(WorkHistory{context, *owner});
  }
  return from_sandbox(*access);
}

// A sandbox that has the name now must never undo the apply of an earlier one, in another folder.
workspace::HistoryOwner owner_of_name(const Manager::Context& context, const std::string& name) {
  if (contains(name, "@")) return owner_of_checkpoint(context, name.substr(0, name.find('@')));
  try {
    return {name, instance_of(context.find(name)).value_or("none")};
  } catch (const SandboxError& error) {
    if (error.code() != ErrorCode::sandbox_not_found) throw;
  }
  return workspace::History{context.state.path()}.owner_named(name).value_or(
      workspace::HistoryOwner{name, "none"});
}

Diff undo_apply(const Manager::Context& context, const workspace::HistoryOwner& owner,
                const ApplyOptions& options) {
  if (options.force) {
    fail(ErrorCode::invalid_argument, "an undo cannot be forced, since that would lose your later edits",
         "move the files that conflict away, and undo again");
  }
  return WorkHistory{context, owner}.undo(options);
}

Diff apply_work(WorkAccess& access, const ApplyOptions& options) {
  auto applied = WorkspaceSession{access}.apply(options);
  if (!options.dry_run) access.update_saved();
  return applied;
}

std::vector<FetchedRef> fetch_work(WorkAccess& access) {
  auto fetched = WorkspaceSession{access}.fetch();
  access.update_saved();
  return fetched;
}

MergeResult merge_work(WorkAccess&& access, const MergeOptions& options) {
  auto merged = WorkspaceSession{access}.merge(options);
  access.update_saved();
  return merged;
}

}  // namespace

Diff Manager::diff(const std::string& name, const DiffOptions& options) const {
  return from_sandbox_or_history(
      *context_, name, [&](WorkAccess& access) { return WorkspaceSession{access}.diff(options); },
      [&](WorkHistory history) { return history.diff(options); });
}

Diff Manager::apply(const std::string& name, const ApplyOptions& options) const {
  if (options.undo) return undo_apply(*context_, owner_of_name(*context_, name), options);
  return from_sandbox_or_history(
      *context_, name, [&](WorkAccess& access) { return apply_work(access, options); },
      [&](WorkHistory history) { return history.apply(options); });
}

// An apply removes saved work that has no commits, and a script may fetch after it.
std::vector<FetchedRef> Manager::fetch(const std::string& name) const {
  return from_sandbox_or_history(*context_, name, fetch_work,
                                 [](const WorkHistory&) { return std::vector<FetchedRef>{}; });
}

MergeResult Manager::merge(const std::string& name, const MergeOptions& options) const {
  return merge_work({*context_, name}, options);
}

Diff Manager::export_work(const std::string& name, const std::filesystem::path& folder) const {
  WorkAccess access{*context_, name};
  return WorkspaceSession{access}.export_to(folder);
}

Diff Sandbox::diff(const DiffOptions& options) const {
  WorkAccess access{*state_->context, state_->container};
  return WorkspaceSession{access}.diff(options);
}

Diff Sandbox::apply(const ApplyOptions& options) {
  if (options.undo)
    return undo_apply(*state_->context, {name(), instance_of(state_->container).value_or("none")}, options);
  WorkAccess access{*state_->context, state_->container};
  return apply_work(access, options);
}

std::vector<FetchedRef> Sandbox::fetch() {
  WorkAccess access{*state_->context, state_->container};
  return fetch_work(access);
}

MergeResult Sandbox::merge(const MergeOptions& options) {
  return merge_work({*state_->context, state_->container}, options);
}

Diff Sandbox::export_work(const std::filesystem::path& folder) {
  WorkAccess access{*state_->context, state_->container};
  return WorkspaceSession{access}.export_to(folder);
}

SavedWork Sandbox::save_work() {
  WorkAccess access{*state_->context, state_->container};
  return WorkspaceSession{access}.save();
}

}  // namespace sandboxctl
