#pragma once

#include "lifecycle/work/session.h"
#include "workspace/git/git_work.h"
#include "workspace/mount_changes.h"

namespace sandboxctl::lifecycle {

/// Holds the two kinds of work in one mount, which are changed files and git commits.
struct WorkspaceSession::Mount {
  Mount(const workspace::Guest& guest, const workspace::Tracked& tracked)
      : files(guest, tracked), git(guest.client, tracked, files.layer.listing) {}

  void classify() {
    files.classify([this](const auto& paths) { return git.added_to_index(paths); });
  }

  workspace::MountChanges files;
  workspace::GitWork git;
};

}  // namespace sandboxctl::lifecycle
