#pragma once

#include <list>

#include <sandboxctl/changes.h>

#include "lifecycle/context.h"
#include "workspace/history.h"
#include "workspace/overview.h"

namespace sandboxctl::lifecycle {

/// Gives access to the undo history of one sandbox, which may be gone. It needs no engine.
class WorkHistory {
 public:
  /// With a label, `diff` and `apply` cover only the unapplied work of that checkpoint.
  WorkHistory(const Manager::Context& context, workspace::HistoryOwner owner,
              std::optional<std::string> label = {})
      : context_(context),
        owner_(std::move(owner)),
        label_(std::move(label)),
        history_(context.state.path()) {}

  /// Reverses the last apply that has not been undone.
  Diff undo(const ApplyOptions& options);
  /// For a sandbox that is gone, these two cover what the last undo took back and, with Selection::all, its
  /// ignored files.
  Diff diff(const DiffOptions& options);
  Diff apply(const ApplyOptions& options);

 private:
  struct Folder {
    const workspace::HistoryEntry* entry = nullptr;
    const workspace::HistoryFolder* stored = nullptr;
    workspace::Changes changes;
  };

  void open(workspace::HistoryKind kind) { open(history_.find(owner_.instance, kind)); }
  void open(std::optional<workspace::HistoryEntry> found);
  void open_unapplied(const Selection& selection);
  workspace::Overview find(const Selection& selection);
  std::optional<workspace::HistoryEntry> record(workspace::HistoryKind kind) const;
  void write(const Selection& selection) const;

  const Manager::Context& context_;
  workspace::HistoryOwner owner_;
  std::optional<std::string> label_;
  workspace::History history_;
  std::list<workspace::HistoryEntry> entries_;
  std::list<Folder> folders_;
};

}  // namespace sandboxctl::lifecycle
