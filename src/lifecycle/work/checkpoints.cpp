// These calls of WorkspaceSession read the sandbox's checkpoints.
#include "base/text.h"
#include "lifecycle/checkpoint/commits.h"
#include "lifecycle/work/session_mount.h"
#include "workspace/checkpoint/changes_since.h"
#include "workspace/checkpoint/unapplied.h"

namespace sandboxctl::lifecycle {
namespace {

constexpr std::size_t max_labels_named = 20;

workspace::IndexLookup index_of(workspace::GitWork& git) {
  return [&git](const auto& paths) { return git.added_to_index(paths); };
}

void keep_commits(const WorkAccess& access, const Checkpoint& checkpoint) {
  const auto& context = access.context();
  const auto stem = [&] {
    return context.state.folder_for_saved_work() /
           join({access.name(), access.instance(), checkpoint.info.label}, "-");
  };
  for (const auto& bundle : keep_bundles(checkpoint, stem)) {
    context.emit(EventLevel::warning, "the checkpoint " + checkpoint.info.label +
                                          " held unfetched commits; bring them with:\n  git fetch " +
                                          shell_quote(bundle.native()) + " 'refs/*:refs/sandboxctl/" +
                                          access.name() + "-kept/*'");
  }
}

}  // namespace

Diff WorkspaceSession::diff_since(const DiffOptions& options) {
  const auto overview = select(options.select);
  const CheckpointStore store{access_.context(), access_.context().state.of(access_.instance())};
  const auto checkpoint = store.find(options.since);
  for (auto& mount : mounts_) {
    const auto paths = overview.selected_in(mount.files.changes);
    if (!paths) continue;
    workspace::SavedMount saved{mount.files.tracked, checkpoint.mounts.at(mount.files.tracked.index),
                                store.packs};
    find_changes_since(mount.files, saved, checkpoint.taken,
                       {*paths, options.select.all, options.select.max_size}, index_of(mount.git));
  }
  return describe(overview, options.detail);
}

void WorkspaceSession::keep_checkpoints() {
  const auto& context = access_.context();
  const CheckpointStore store{context, context.state.of(access_.instance())};
  std::map<std::string, Checkpoint> checkpoints;
  for (auto& checkpoint : store.list()) checkpoints[checkpoint.info.label] = std::move(checkpoint);
  if (checkpoints.empty()) return;
  for (const auto& checkpoint : checkpoints) keep_commits(access_, checkpoint.second);
  std::map<std::size_t, workspace::UnappliedVersions> finders;
  for (auto& mount : mounts()) {
    const auto index = mount.files.tracked.index;
    std::vector<workspace::SavedTree> trees;
    trees.reserve(checkpoints.size());
    for (const auto& checkpoint : checkpoints) trees.push_back(checkpoint.second.mounts.at(index));
    finders.try_emplace(index, mount.files, store.packs, trees, index_of(mount.git));
  }
  const auto keep = [&](const std::string& label, workspace::BlobStore& contents) {
    std::vector<workspace::HistoryFolder> folders;
    folders.reserve(finders.size());
    for (auto& [index, finder] : finders)
      folders.push_back(finder.keep(checkpoints.at(label).mounts.at(index), contents));
    return folders;
  };
  const auto& name = access_.name();
  auto labels = workspace::History{context.state.path()}.record_checkpoints({name, access_.instance()},
                                                                            store.labels(), keep);
  if (labels.empty()) return;
  const auto older = labels.size() - std::min(labels.size(), max_labels_named);
  labels.erase(labels.begin(), labels.begin() + static_cast<std::ptrdiff_t>(older));
  context.emit(EventLevel::warning, "these checkpoints held unapplied work: " + join(labels, ", ") +
                                        (older > 0 ? ", and " + std::to_string(older) + " older ones" : "") +
                                        "\n  for a week 'sandboxctl diff " + name +
                                        "@LABEL' shows it, and 'sandboxctl apply " + name +
                                        "@LABEL' brings it");
}

}  // namespace sandboxctl::lifecycle
